// Package shell quotes command lines for sh and PowerShell, and names the shell that runs one.
package shell

import (
	"runtime"
	"strings"
)

// A Command is a program run with extra variables and, optionally, a file on stdin.
type Command struct {
	Env   []string // NAME=value
	Argv  []string
	Stdin string // the path of a UTF-8 text file, or ""
}

// String is the command for this platform's shell.
func (c Command) String() string {
	if runtime.GOOS == "windows" {
		return c.PowerShell()
	}
	return c.POSIX()
}

// POSIX is the command for sh.
func (c Command) POSIX() string {
	line := Join(c.Argv...)
	if len(c.Env) > 0 {
		line = "env " + Join(c.Env...) + " " + line
	}
	if c.Stdin != "" {
		line += " < " + Join(c.Stdin)
	}
	return line
}

// Join quotes each argument for sh, where it needs it. zsh would expand a leading =.
func Join(argv ...string) string {
	quoted := make([]string, len(argv))
	for i, arg := range argv {
		quoted[i] = arg
		if arg == "" || arg[0] == '=' || strings.Trim(arg, unquoted) != "" {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

const unquoted = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@+=:,./-"
