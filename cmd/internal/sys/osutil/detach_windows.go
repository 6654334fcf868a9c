package osutil

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detach keeps a command, and what it starts, from ending with our console.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
