//go:build unix

package claims

import (
	"os"
	"syscall"
)

// abandon frees a file that bbolt panicked on. Closing is not enough: its
// memory map would keep the lock alive.
func abandon(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}
