//go:build unix

package osutil

import (
	"os"

	"golang.org/x/sys/unix"
)

// Writable reports whether we may make and remove names in dir.
func Writable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// Unwritable says why no file can be created in dir, if that is known without trying.
func Unwritable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }

// OpenedBy finds another process that has a SQLite database open. A connection in
// WAL mode holds a lock, which shows even from another container; its pid is then 0.
func OpenedBy(path string) (pid int, open bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err := withOpen(path, func(f *os.File) error { return unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock) })
	if err == nil && lock.Type != unix.F_UNLCK {
		return int(lock.Pid), true
	}
	return descriptorOf(path)
}
