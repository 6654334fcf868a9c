package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func jobPlist(node, variables string) string {
	return "<plist><dict>" + variables + "<key>ProgramArguments</key><array><string>" + node +
		"</string><string>/old/node.js</string></array></dict></plist>"
}

const cp850 = "@chcp 850 >nul\r\n@rem openclaw-launcher-encoding=cp850\r\n"

func TestReplacePathChangesOnlyTheCommand(t *testing.T) {
	for _, tc := range []struct {
		manager              Manager
		from, to, text, want string
	}{
		{Systemd, "/old/node", "/new/node",
			"ExecStart=/old/node /old/node.js gateway\nEnvironment=N= /old/node\n",
			"ExecStart=/new/node /old/node.js gateway\nEnvironment=N= /old/node\n"},
		{Systemd, "/o ld%/node", `/n ew%\/node`, `ExecStart="/o ld%%/node" a.js`, `ExecStart="/n ew%%\\/node" a.js`},
		{Systemd, "/old/node", "/new/node", "  ExecStart = /old/node a.js\n", "  ExecStart = /new/node a.js\n"},
		{Systemd, "/old/a.js", "/new/a.js", "ExecStart=/node \\\n  /old/a.js\n", "ExecStart=/node \\\n  /new/a.js\n"},
		{Launchd, "/old/node", "/R&D/node", jobPlist("/old/node", ""), jobPlist("/R&amp;D/node", "")},
		{Launchd, "/o'ld/node", "/new/node", jobPlist("/o&apos;ld/node", ""), jobPlist("/new/node", "")},
		{TaskScheduler, `C:\old\node.exe`, `C:\Program Files\node.exe`,
			"@echo off\r\nC:\\old\\node.exe a.js gateway\r\n", "@echo off\r\n\"C:\\Program Files\\node.exe\" a.js gateway\r\n"},
		{TaskScheduler, `C:\o ld\node.exe`, `C:\R&D%\node.exe`, `"C:\o ld\node.exe" a.js gateway`, `"C:\R&D%%\node.exe" a.js gateway`},
		{TaskScheduler, `C:\José\node`, `C:\Zoë\node`, cp850 + "C:\\Jos\x82\\node gateway", cp850 + "C:\\Zo\x89\\node gateway"},
		{TaskScheduler, `C:\José\node`, `C:\李\node`, cp850 + "C:\\Jos\x82\\node gateway", utf8Header + `C:\李\node gateway`},
		{TaskScheduler, `C:\old\node`, `C:\Zoë\node`, `C:\old\node gateway`, utf8Header + `C:\Zoë\node gateway`},
	} {
		if got := tc.manager.ReplacePath(tc.text, tc.from, tc.to); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.manager, got, tc.want)
		}
	}
}

func TestKeepVariablesTakesTheOlderCommandAndTheNewerVariables(t *testing.T) {
	dict := func(value string) string {
		return "<key>EnvironmentVariables</key>\n<dict><key>TOKEN</key><string>" + value + "</string></dict>"
	}
	const oldUnit, newUnit = "[Service]\nExecStart=/old\n", "[Service]\nExecStart=/new\n"
	for _, tc := range []struct {
		manager            Manager
		older, newer, want string
	}{
		{Systemd, oldUnit + "Environment=TOKEN=old\nEnvironment=GONE=1\n", newUnit + "Environment=TOKEN=$1\n", "TOKEN=$1"},
		{Systemd, oldUnit + "[Install]\n", newUnit + "Environment=TOKEN=new\n", "TOKEN=new"},
		{Systemd, oldUnit + "Environment=TOKEN=old\n", "", "TOKEN=old"},
		{Systemd, oldUnit + "Environment=TOKEN=old", newUnit + " Environment = TOKEN=new", "TOKEN=new"},
		{Systemd, oldUnit, newUnit + "Environment=A=1 \\\n  TOKEN=new\n", "A=1 TOKEN=new"},
		{Launchd, jobPlist("/old", dict("old")), jobPlist("/new", dict("new")), "TOKEN=new"},
		{Launchd, jobPlist("/old", ""), jobPlist("/new", dict("new")), "TOKEN=new"},
		{Launchd, jobPlist("/old", dict("old")), "<plist><dict>", "TOKEN=old"},
		{TaskScheduler, "@echo off\r\nset TOKEN=old\r\n/old gateway\r\n", "set \"TOKEN=new\"\r\n/new gateway\r\n", "TOKEN=new"},
		{TaskScheduler, "@echo off\r\n/old gateway\r\n", "set TOKEN=new\r\n/new gateway\r\n", "TOKEN=new"},
		{TaskScheduler, "@echo off\r\n/old gateway\r\n", cp850 + "set TOKEN=\x82\r\n/new gateway\r\n", "TOKEN=é"},
	} {
		merged := tc.manager.KeepVariables(tc.older, tc.newer)
		if s := tc.manager.Parse(merged, ""); !slices.Contains(s.Args, "/old") || strings.Join(s.Env, " ") != tc.want {
			t.Errorf("%s runs %q with %q, want %s:\n%s", tc.manager, s.Args, s.Env, tc.want, merged)
		}
	}
}

func TestParse(t *testing.T) {
	for manager, text := range map[Manager]string{
		Systemd: "[Service]\r\n#ExecStart=/old\r\nExecStart = \"%h/my node\" \\\r\n  gateway\r\nEnvironment=\"A=x \\\"y\\\"\" B=1%%\r\n",
		Launchd: `<?xml version="1.0"?><plist><dict><key>RunAtLoad</key><true/><key>ProgramArguments</key><array><string>/h/my node</string><string>gateway</string></array>
			<key>EnvironmentVariables</key><dict><key>A</key><string>x &quot;y&quot;</string><key>B</key><string>1%</string></dict></dict></plist>`,
		TaskScheduler: "@echo off\r\nset \"A=x \"y\"\"\r\nset \"B=1%%\"\r\n\"/h/my node\" gateway\r\n",
	} {
		d := manager.Parse(text, "/h")
		if got := fmt.Sprintf("%q %q", d.Args, d.Env); got != `["/h/my node" "gateway"] ["A=x \"y\"" "B=1%"]` {
			t.Errorf("%s: got %s", manager, got)
		}
	}
}
