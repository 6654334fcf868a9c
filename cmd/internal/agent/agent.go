// Package agent finds coding agents and supervises their turns.
//
// Each agent's output is decoded into one Event type, and one judge decides
// from those events how the turn ended. An agent's exit code and its own
// success flag are never taken as a result.
package agent

import (
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/claims"
)

// Name identifies a kind of agent. It is also the name of its program.
type Name string

// The supported agents.
const (
	Claude   Name = "claude"
	Codex    Name = "codex"
	OpenCode Name = "opencode"
	Pi       Name = "pi"
	// Embedded is our own tool loop. It is never on PATH, so Names leaves it out.
	Embedded Name = "embedded"
)

// Agent is an installed agent.
type Agent struct {
	Name Name   `json:"name"`
	Path string `json:"path"`
	// Script, if set, is the agent's entry point, and Path is Node.
	Script string `json:"script,omitempty"`

	// Driver is needed to run a turn. The registry sets it.
	Driver Driver `json:"-"`

	price *Price
}

func (a Agent) hasProtocol() bool {
	_, ok := a.Driver.(ProtocolDriver)
	return ok
}

// Args returns what Path must be given so that the agent receives args.
func (a Agent) Args(args ...string) []string {
	if a.Script == "" {
		return args
	}
	return append([]string{a.Script}, args...)
}

// A profile holds the facts that do not depend on a turn.
type profile struct {
	title     string
	stdinArgs []string // make it read a prompt on stdin
	markers   []string // variables it sets for the commands it runs
	needsFlag string   // if set, its --help must list this flag
	// hiddenTools says that its stream reports a tool call only once it has ended.
	hiddenTools bool
}

// SafeMode keeps the user's and the folder's hooks, plugins and MCP servers out
// of an unattended run of Claude Code.
const SafeMode = "--safe-mode"

var profiles = map[Name]profile{
	Claude: {title: "Claude Code", stdinArgs: []string{"-p"}, markers: []string{"CLAUDECODE"}, needsFlag: SafeMode},
	Codex: {
		title:     "Codex",
		stdinArgs: []string{"exec", "--skip-git-repo-check", "-"},
		markers:   []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"},
	},
	OpenCode: {title: "OpenCode", stdinArgs: []string{"run"}, markers: []string{"OPENCODE", "OPENCODE_PID"}, hiddenTools: true},
	Pi:       {title: "Pi", stdinArgs: []string{"--print"}, markers: []string{"PI_CODING_AGENT", "PI_SESSION_ID"}},
	Embedded: {title: "Embedded agent"},
}

// Names lists the supported agents in order of preference.
func Names() []Name { return []Name{Claude, Codex, OpenCode, Pi} }

// Parse reads an agent's name as a user typed it.
func Parse(s string) (Name, error) {
	name := Name(strings.ToLower(strings.TrimSpace(s)))
	if _, ok := profiles[name]; !ok {
		return "", unknown(name)
	}
	return name, nil
}

func unknown(n Name) error {
	return fmt.Errorf("unknown agent %q: choose one of %s", string(n), list(append(Names(), Embedded)))
}

func (n Name) profile() profile {
	if p, ok := profiles[n]; ok {
		return p
	}
	return profile{title: string(n)}
}

// Title is the agent's product name.
func (n Name) Title() string { return n.profile().title }

// StdinCommand is the command a person runs to give the agent a prompt on stdin.
func (n Name) StdinCommand() []string {
	return append([]string{string(n)}, n.profile().stdinArgs...)
}

// Inside reports whether this process was started by a repair, by OpenClaw's
// shell tool or by an agent, and names the variable that shows it.
func Inside(getenv func(string) string) (marker string, inside bool) {
	if getenv(claims.MarkerEnv) != "" {
		return claims.MarkerEnv, true
	}
	if getenv("OPENCLAW_SHELL") == "exec" {
		return "OPENCLAW_SHELL", true
	}
	for _, name := range Names() {
		for _, marker := range name.profile().markers {
			if v := getenv(marker); v != "" && v != "0" && v != "false" {
				return marker, true
			}
		}
	}
	return "", false
}

func list(names []Name) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
