package cause

import "strings"

// windowsSteps word the table's POSIX commands for PowerShell, by how they begin. "" leaves a step out.
var windowsSteps = []struct{ posix, windows string }{
	{"df -h <path>", ""},
	{`df -h "${TMPDIR:-/tmp}" ~ {root or nothing}`, "Get-PSDrive -PSProvider FileSystem"},
	{"which -a ", "Get-Command -All "},
	{"command -v ", "Get-Command "},
	{"ls -l <path>*", "Get-Item -Force -LiteralPath <path>"},
	{"ls -ld <path>", "Get-Acl -LiteralPath <path>"},
	{"lsof -nP -iTCP:<port> -sTCP:LISTEN", "Get-NetTCPConnection -State Listen -LocalPort <port>"},
	{"ps -o pid,ppid,etime,args -p ", "Get-Process -Id "},
	{"sudo ", ""},
	{"export ", "# See that the Task Scheduler service runs, and that this account may use it."},
	{"# In WSL", ""},
	{"# On macOS", ""},
}

// forPowerShell takes a step's template.
func forPowerShell(step string) string {
	for _, s := range windowsSteps {
		rest, ok := strings.CutPrefix(step, s.posix)
		switch {
		case !ok:
		case s.windows == "" || s.windows[0] == '#':
			return s.windows
		default:
			return s.windows + rest
		}
	}
	return step
}

// powerShellPath also spells out the folders that the redactor has shortened.
func (in Install) powerShellPath(name string) string {
	for short, folder := range map[string]string{"~": "$HOME", "$OPENCLAW_STATE_DIR": `"$HOME\.openclaw"`} {
		if rest, ok := strings.CutPrefix(name, short); ok && len(rest) > 1 && strings.ContainsAny(rest[:1], `/\`) {
			return "(Join-Path " + folder + " " + in.Shell.Word(rest[1:]) + ")"
		}
	}
	return in.Shell.Word(name)
}
