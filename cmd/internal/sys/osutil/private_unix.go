//go:build unix

package osutil

import (
	"io/fs"
	"os"
	"syscall"
)

// Private reports whether path is the user's own, is no symlink, and cannot be written by anyone else.
func Private(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode()&(fs.ModeSymlink|0o022) == 0
}
