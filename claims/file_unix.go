//go:build unix

package claims

import (
	"os"
	"strconv"
	"syscall"
)

// abandon frees a file that bbolt panicked on. Closing is not enough: its
// memory map would keep the lock alive.
func abandon(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}

// fileID is the inode's number, which cgroup2 does not reuse.
func fileID(path string) (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return "", err
	}
	return strconv.FormatUint(stat.Ino, 10), nil
}
