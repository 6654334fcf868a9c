package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"syscall"
)

// EmbeddedArg is the one argument that makes this program the embedded agent.
const EmbeddedArg = "__embedded-agent"

// EmbeddedInput is what the embedded agent reads on stdin. Keys travel only in it.
type EmbeddedInput struct {
	Setup  json.RawMessage
	Prompt string
	Resume string
	// Guarded says to Ask before each tool call.
	Guarded bool
}

// EmbeddedEvent is one line that the embedded agent writes on stdout.
type EmbeddedEvent struct {
	Event
	// OutOfToolCalls marks a failure that is the end of its allowance of tool calls.
	OutOfToolCalls bool `json:"outOfToolCalls,omitempty"`
}

// NewEmbedded returns the embedded agent, which is the program at path. Only
// that program reads setup. It is not part of the Agent's JSON or printed form.
func NewEmbedded(path string, setup json.RawMessage) Agent {
	return Agent{Name: Embedded, Path: path, setup: &setup}
}

type embedded struct{}

func (embedded) profile() profile { return profile{title: "Embedded agent"} }

// launch ignores the grant: the setup says where the file tools may go.
func (d embedded) launch(t Turn) (launch, error) {
	if t.Agent.setup == nil {
		return launch{}, errors.New("it was given no model routes")
	}
	var env []string
	if t.gate != nil {
		address, err := t.gate.listen()
		if err != nil {
			return launch{}, err
		}
		env, t.gate.promptFirst = []string{address}, true
	}
	input, err := json.Marshal(EmbeddedInput{Setup: *t.Agent.setup, Prompt: t.Prompt, Resume: t.Resume, Guarded: t.gate != nil})
	return launch{args: []string{EmbeddedArg}, env: env, stdin: bytes.NewReader(input), stop: syscall.SIGTERM, decoder: d}, err
}

// decode lets no unknown kind or class through, since neither is redacted.
func (embedded) decode(line []byte) []Event {
	var e EmbeddedEvent
	if !parse(line, &e) || !e.Kind.known() {
		return nil
	}
	if e.Class != "" && !e.Class.known() {
		e.Class = ClassOther
	}
	e.outOfToolCalls = e.OutOfToolCalls
	return []Event{e.Event}
}
