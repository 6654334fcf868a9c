// Package agent finds coding agents and supervises their turns.
//
// Each agent's output is decoded into one Event type, and one judge decides
// from those events how the turn ended. An agent's exit code and its own
// success flag are never taken as a result.
package agent

import (
	"fmt"
	"slices"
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

// Names lists the supported agents in order of preference.
func Names() []Name { return []Name{Claude, Codex, OpenCode, Pi} }

// Parse reads an agent's name as a user typed it.
func Parse(s string) (Name, error) {
	name := Name(strings.ToLower(strings.TrimSpace(s)))
	if !slices.Contains(supervised(), name) {
		return "", unknown(string(name), supervised())
	}
	return name, nil
}

func unknown(typed string, known []Name) error {
	return fmt.Errorf("unknown agent %q: choose one of %s", typed, list(known))
}

// supervised lists the agents whose output can be read.
func supervised() []Name { return append(Names(), Embedded) }

// Title is the agent's product name, if it is a supported one.
func (n Name) Title() string {
	switch {
	case n == Embedded:
		return "Embedded agent"
	case slices.Contains(Names(), n):
		return n.profile().title
	}
	return string(n)
}

// StdinCommand is the command a person runs to give the agent a prompt on stdin.
func (n Name) StdinCommand() []string {
	return append([]string{string(n)}, n.profile().manual...)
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
