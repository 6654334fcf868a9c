//go:build unix

package check

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// access says who owns dir and whether we may create files in it.
func access(dir string, info fs.FileInfo) (owner string, writable, ok bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return "", false, false
	}
	switch int(stat.Uid) {
	case os.Getuid():
		owner = "you"
	case 0:
		owner = "root"
	default:
		owner = fmt.Sprintf("uid %d", stat.Uid)
	}
	return owner, unix.Access(dir, unix.W_OK|unix.X_OK) == nil, true
}

func readOnlyMount(dir string) bool { return errors.Is(unix.Access(dir, unix.W_OK), unix.EROFS) }

func launcherDir(prefix string) string { return filepath.Join(prefix, "bin") }
