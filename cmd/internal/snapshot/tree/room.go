package tree

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// KeepFree is what a snapshot must leave free, so that it never causes the failure it is kept for.
const KeepFree = 1 << 30

// ErrNoRoom means that the disk is too full.
var ErrNoRoom = errors.New("there is not enough room")

// NeedRoom fails if the disk that holds dir is known to have fewer than bytes free.
func NeedRoom(ctx context.Context, dir string, bytes int64) error {
	usage, err := osutil.DiskUsage(ctx, dir)
	if err != nil || usage.Total == 0 || usage.Free >= uint64(bytes) {
		return nil //nolint:nilerr // a disk that does not say is tried
	}
	return fmt.Errorf("%w: the disk of %s has %s free, and needs %s", ErrNoRoom, dir,
		humanize.IBytes(usage.Free), humanize.IBytes(uint64(bytes)))
}

// A roomWriter writes to a file while that leaves keepFree, and ctx lasts.
type roomWriter struct {
	ctx  context.Context
	file *os.File
}

func (w *roomWriter) Write(p []byte) (int, error) {
	if err := errors.Join(w.ctx.Err(), NeedRoom(w.ctx, w.file.Name(), KeepFree+int64(len(p)))); err != nil {
		return 0, err
	}
	return w.file.Write(p)
}
