package claims

import (
	"errors"
	"os"
)

// abandon frees a file that bbolt panicked on. Its memory map stays, so the
// file cannot be deleted until this process ends.
func abandon(f *os.File) { _ = f.Close() }

// fileID is only for cgroups.
func fileID(string) (string, error) { return "", errors.ErrUnsupported }
