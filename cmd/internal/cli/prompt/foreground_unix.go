//go:build unix

package prompt

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func inForeground() bool {
	group, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}
