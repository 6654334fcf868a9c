// Package agent finds coding agents and supervises their turns.
//
// Each agent's output is decoded into one Event type, and one judge decides
// from those events how the turn ended. An agent's exit code and its own
// success flag are never taken as a result.
package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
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

	setup *json.RawMessage // the embedded agent's; a pointer, so that printing shows no key
	// Script, if set, is the agent's entry point, and Path is Node.
	Script string `json:"script,omitempty"`

	acp   *acpDriver // set if it is run over the Agent Client Protocol
	price *Price
}

// Args returns what Path must be given so that the agent receives args.
func (a Agent) Args(args ...string) []string {
	if a.Script == "" {
		return args
	}
	return append([]string{a.Script}, args...)
}

// A driver knows how to start one kind of agent and how to read its output.
type driver interface {
	profile() profile
	// launch says how to start the turn. It fails if the turn's grant cannot
	// be expressed to this agent.
	launch(Turn) (launch, error)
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

// A launch is one turn in an agent's own terms.
type launch struct {
	args    []string
	env     []string // added to the turn's environment
	stdin   io.Reader
	stop    os.Signal
	decoder decoder
}

// A decoder turns one turn's output into events. Its text is not yet redacted.
type decoder interface {
	// decode is given each line of stdout that is a JSON object. It must not
	// keep line, and its own state must stay bounded.
	decode(line []byte) []Event
}

// A stderrDecoder belongs to an agent that reports some events only on stderr.
type stderrDecoder interface {
	decodeStderr(line []byte) []Event
}

// A meteredDecoder belongs to an agent that records its usage apart from its output.
type meteredDecoder interface {
	// meter reports what was spent since the last such event. It may be called during decode.
	meter(isOver bool) []Event
}

var drivers = map[Name]driver{Claude: claude{}, Codex: codex{}, OpenCode: openCode{}, Pi: pi{}, Embedded: embedded{}}

// Names lists the supported agents in order of preference.
func Names() []Name { return []Name{Claude, Codex, OpenCode, Pi} }

// Parse reads an agent's name as a user typed it.
func Parse(s string) (Name, error) {
	name := Name(strings.ToLower(strings.TrimSpace(s)))
	if _, err := name.driver(); err != nil {
		return "", err
	}
	return name, nil
}

func (n Name) driver() (driver, error) {
	d, ok := drivers[n]
	if !ok {
		return nil, fmt.Errorf("unknown agent %q: choose one of %s", string(n), list(append(Names(), Embedded)))
	}
	return d, nil
}

func (n Name) profile() profile {
	if d, ok := drivers[n]; ok {
		return d.profile()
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
