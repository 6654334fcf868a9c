//go:build unix

package agent

import "syscall"

// isCommand goes by process group: the agents give each command its own, while
// a launcher and the program behind it share one.
func isCommand(pid, agent int) bool {
	group, err := syscall.Getpgid(pid)
	own, ownErr := syscall.Getpgid(agent)
	return err == nil && ownErr == nil && group != own
}
