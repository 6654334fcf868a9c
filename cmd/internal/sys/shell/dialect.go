package shell

import (
	"runtime"
	"strings"
)

// A Dialect is the shell that a user is told to type a command in. The zero value is this platform's.
type Dialect string

// The dialects.
const (
	Native     Dialect = ""
	POSIX      Dialect = "sh"
	PowerShell Dialect = "powershell"
)

// IsPowerShell also resolves Native.
func (d Dialect) IsPowerShell() bool {
	return d == PowerShell || (d == Native && runtime.GOOS == "windows")
}

// Word quotes one argument, where it needs it.
func (d Dialect) Word(arg string) string {
	if !d.IsPowerShell() {
		return Join(arg)
	}
	if arg == "" || arg[0] == '@' || strings.Contains(arg, ",") || strings.Trim(arg, unquoted+`\`) != "" {
		return literals(arg)
	}
	return arg
}

// Line is a command line.
func (d Dialect) Line(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = d.Word(arg)
	}
	line := strings.Join(words, " ")
	if d.IsPowerShell() && strings.HasPrefix(line, "'") {
		return "& " + line
	}
	return line
}

// Set begins a line whose command has a variable. In PowerShell the variable outlasts the command.
func (d Dialect) Set(name, value string) string {
	if d.IsPowerShell() {
		return "$env:" + name + " = " + literals(value) + "; "
	}
	return name + "=" + Join(value) + " "
}

// Chain runs each line if the one before succeeded. Windows PowerShell has no &&.
func (d Dialect) Chain(lines ...string) string {
	if !d.IsPowerShell() {
		return strings.Join(lines, " && ")
	}
	return strings.Join(lines, "; if ($?) { ") + strings.Repeat(" }", len(lines)-1)
}
