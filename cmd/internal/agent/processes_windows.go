package agent

// isCommand takes every descendant for a command: Windows shows no process groups.
func isCommand(pid, agent int) bool { return pid != agent }
