package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// The commands stand in the order that someone would try them.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds commands that --help lists under one title.
func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, sub := range commands {
		sub.GroupID = title
		parent.AddCommand(sub)
	}
}

// addExamples gives each command below parent its example.
func addExamples(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		_, name, _ := strings.Cut(cmd.CommandPath(), " ")
		if rest, ok := examples[name]; ok {
			cmd.Example = strings.TrimRight("  "+cmd.CommandPath()+" "+rest, " ")
		}
		addExamples(cmd)
	}
}

// examples holds what follows each command's name.
var examples = map[string]string{
	"check":   "--quick",
	"restore": "--only config --dry-run",
	"repair":  "--restore",
	"explain": "gateway.log terminal.txt",
	"triage":  "--agent codex",
	"demo":    "",

	"setup":           "--restore --update weekly",
	"setup cron":      "--restore --print",
	"setup systemd":   "--restore --repair",
	"setup launchd":   "--remove",
	"setup plugin":    "--print",
	"setup check":     "--notify",
	"update":          "--to 2026.9.6 --check",
	"snapshot":        "",
	"snapshot list":   "--json",
	"snapshot remove": "3fa85f",
	"snapshot clear":  "--yes",
	"once":            "--restore",
	"watch":           "--restore --log-format json",
	"pause":           "2h",
	"resume":          "",

	"status":  "--all-profiles",
	"show":    "7b1b95 --markdown",
	"retry":   "7b1b95",
	"dismiss": "7b1b95",

	"auto":                `"make the tests pass" --verify "go test ./..." --budget 2`,
	"auto start":          `"stop the memory leak"`,
	"auto goal":           `"port the parser" --turns 10`,
	"auto paced":          `"see the build through"`,
	"auto interval":       `5m "answer new reviews" --duration 2h`,
	"auto plan":           `"split the config package"`,
	"auto template":       "lint src/api",
	"auto continue":       `c2d4e6 "now document it"`,
	"auto shadow":         `-a claude -a codex "speed up the parser"`,
	"auto stop":           "c2d4e6",
	"auto pause":          "c2d4e6",
	"auto resume":         "c2d4e6 --turns 80",
	"auto approve":        `c2d4e6 "but keep the old name"`,
	"auto deny":           `c2d4e6 "leave the tests alone"`,
	"auto say":            `c2d4e6 "prefer the standard library"`,
	"auto diff":           "--stat",
	"auto undo":           "c2d4e6",
	"auto status":         "--all",
	"auto inspect":        "c2d4e6",
	"auto tail":           "c2d4e6 50",
	"auto logs":           "c2d4e6",
	"auto templates":      "",
	"auto ledger":         "week",
	"auto doctor":         "",
	"auto use":            "codex",
	"auto autonomy":       "high",
	"auto yolo":           "off",
	"auto budget":         "2.50",
	"auto verbose":        "2",
	"auto defaults":       "",
	"auto reset-defaults": "",

	"stalls":        "old.log.gz gateway.log",
	"redact":        "gateway.log",
	"debug":         "check",
	"debug claims":  "--json",
	"debug queue":   "",
	"debug fsm":     "incident",
	"debug check":   "",
	"debug guard":   `"git clean -fdx"`,
	"debug release": "9e8d7c",
}
