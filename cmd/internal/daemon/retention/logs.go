package retention

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/queue"
)

// maxLog is the size at which a log is rotated, and the most that is kept of it.
const maxLog = 5 << 20

// rotateLogs bounds the files that launchd appends our output to.
func rotateLogs(dir string) error {
	return errors.Join(rotate(filepath.Join(dir, "watch.log")), rotate(filepath.Join(dir, "update.log")))
}

// rotate copies and truncates, since launchd keeps the file open.
func rotate(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil //nolint:nilerr // only launchd makes one
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() <= maxLog {
		return err
	}
	end, err := io.ReadAll(io.NewSectionReader(f, info.Size()-maxLog, 2*maxLog))
	if err == nil {
		err = queue.WriteFile(path+".1", end)
	}
	if err != nil {
		return err
	}
	return f.Truncate(0)
}
