package shell

import "runtime"

// Interpreter is the argv that has this platform's shell run a command line.
func Interpreter(command string) []string {
	if runtime.GOOS == "windows" {
		return []string{"powershell", "-NoProfile", "-NonInteractive", "-Command", command}
	}
	return []string{"/bin/sh", "-c", command}
}
