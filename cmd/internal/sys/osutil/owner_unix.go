//go:build unix

package osutil

import (
	"fmt"
	"io/fs"
	"syscall"
)

// Owner returns the ID of the user who owns a file, if the system has such IDs.
func Owner(info fs.FileInfo) (uid int, known bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0, false
	}
	return int(stat.Uid), true
}

// Ownership summarises a file's user and group. It changes when either does.
func Ownership(info fs.FileInfo) string {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return fmt.Sprintf("%d:%d", stat.Uid, stat.Gid)
	}
	return ""
}
