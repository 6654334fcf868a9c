package repair

import (
	"errors"
	"io/fs"
	"os"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/queue"
)

// CopyConfig saves the config at path byte for byte, secrets included, so that
// it can be restored. It returns path, or "" if there is no config.
func CopyConfig(in *openclaw.Installation, path string) (string, error) {
	data, err := os.ReadFile(in.ConfigPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return path, queue.WriteFile(path, data)
}
