//go:build unix

package osutil

import (
	"os/exec"
	"syscall"
)

// Detach keeps a command, and what it starts, from ending with our terminal or process group.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
