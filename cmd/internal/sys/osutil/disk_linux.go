package osutil

import (
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CanSyncDisk says whether SyncDisk works here.
const CanSyncDisk = true

// SyncDisk makes every file on dir's file system durable, in one call.
func SyncDisk(dir string) error {
	return withOpen(dir, func(f *os.File) error { return unix.Syncfs(int(f.Fd())) })
}

func lowerThread() {
	// The first thread never ends, and its priority is the one that children inherit.
	if tid := unix.Gettid(); tid != os.Getpid() {
		_ = unix.Setpriority(unix.PRIO_PROCESS, tid, 10) // a failure only makes the work quicker
	}
}

// descriptorOf finds another process that has path open, among those that we may look at.
func descriptorOf(path string) (pid int, open bool) {
	for pid := range holdersOf(path) {
		if pid != os.Getpid() {
			return pid, true
		}
	}
	return 0, false
}

// holdersOf lists the processes with a descriptor that leads to target.
func holdersOf(target string) iter.Seq[int] {
	return func(yield func(int) bool) {
		descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
		for _, descriptor := range descriptors {
			pid, _ := strconv.Atoi(strings.Split(descriptor, "/")[2])
			if link, _ := os.Readlink(descriptor); link == target && !yield(pid) {
				return
			}
		}
	}
}
