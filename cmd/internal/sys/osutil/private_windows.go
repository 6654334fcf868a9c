package osutil

import (
	"io/fs"
	"os"
)

// Private reports whether path exists and is no link. Windows gives each user their own temp folder.
func Private(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0
}
