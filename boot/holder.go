package boot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// LockHolder names, for a message, who holds the flock on path: "process 123" or,
// where the system does not say, another process and how to find it.
func LockHolder(path string) string {
	locked, err := os.Stat(path)
	table, _ := os.ReadFile("/proc/locks") // only Linux has it
	var pids []string
	for line := range strings.Lines(string(table)) {
		// "1: FLOCK ADVISORY WRITE 123 08:01:456 0 EOF". A waiter has "->" before FLOCK.
		f := strings.Fields(line)
		if err == nil && len(f) > 5 && f[1] == "FLOCK" && !slices.Contains(pids, f[4]) && holds(f[4], f[5], locked) {
			pids = append(pids, f[4])
		}
	}
	if len(pids) == 0 {
		return fmt.Sprintf("another process (lsof %s may name it)", path)
	}
	return "process " + strings.Join(pids, " and ")
}

// holds looks through the process's open files, since on some file systems the
// device in the table of locks is not the one that stat gives.
func holds(pid, lockedID string, file os.FileInfo) bool {
	fds, _ := filepath.Glob(filepath.Join("/proc", pid, "fd", "*")) // the pattern is sound
	return slices.ContainsFunc(fds, func(fd string) bool {
		if info, err := os.Stat(fd); err != nil || !os.SameFile(info, file) {
			return false
		}
		details, _ := os.ReadFile(filepath.Join("/proc", pid, "fdinfo", filepath.Base(fd)))
		return strings.Contains(string(details), " "+lockedID+" ")
	})
}
