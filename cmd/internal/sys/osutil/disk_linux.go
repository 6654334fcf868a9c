package osutil

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"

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

// holdersOf lists the processes with a descriptor that leads to target. The kernel's many threads come last.
func holdersOf(target string) iter.Seq[int] {
	return func(yield func(int) bool) {
		var pids []int
		entries, _ := os.ReadDir("/proc") // without them none is found
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
		slices.Sort(pids)
		for _, pid := range slices.Backward(pids) {
			descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
			leadsThere := func(descriptor string) bool { link, _ := os.Readlink(descriptor); return link == target }
			if slices.ContainsFunc(descriptors, leadsThere) && !yield(pid) {
				return
			}
		}
	}
}
