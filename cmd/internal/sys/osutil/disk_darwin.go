package osutil

import (
	"os"

	"golang.org/x/sys/unix"
)

// CanSyncDisk says whether SyncDisk works here.
const CanSyncDisk = true

// SyncDisk makes every file on dir's file system durable: sync queues the writes, and a file's Sync empties the drive's cache.
func SyncDisk(dir string) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return withOpen(dir, (*os.File).Sync)
}

func lowerThread() {
	const thisThread, background = 3, 0x1000        // PRIO_DARWIN_THREAD and PRIO_DARWIN_BG
	_ = unix.Setpriority(thisThread, 0, background) // a failure only makes the work quicker
}

// descriptorOf finds nothing: only a lock shows another process here.
func descriptorOf(string) (pid int, open bool) { return 0, false }
