package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// childArg is the one argument that makes this program the embedded agent.
const childArg = "__embedded-agent"

// childInput is what the embedded agent reads on stdin. Keys travel only in it.
type childInput struct {
	Setup  json.RawMessage
	Prompt string
	Resume string
	// Guarded says to Ask before each tool call.
	Guarded bool
}

// childEvent is one line that the embedded agent writes on stdout.
type childEvent struct {
	agent.Event
	// OutOfToolCalls marks a failure that is the end of its allowance of tool calls.
	OutOfToolCalls bool `json:"outOfToolCalls,omitempty"`
}

// Driver is the [agent.Driver] that Prepare sets. It is used by pointer, so that printing an agent shows no key.
type Driver struct{ setup json.RawMessage }

// Launch ignores the grant: the setup says where the file tools may go.
func (d *Driver) Launch(t agent.Turn) (agent.Launch, error) {
	if d.setup == nil {
		return agent.Launch{}, errors.New("it was given no model routes")
	}
	var env []string
	if t.Gate() != nil {
		address, err := t.Gate().Listen()
		if err != nil {
			return agent.Launch{}, err
		}
		env, t.Gate().PromptFirst = []string{address}, true
	}
	input, err := json.Marshal(childInput{Setup: d.setup, Prompt: t.Prompt, Resume: t.Resume, Guarded: t.Gate() != nil})
	return agent.Launch{Args: []string{childArg}, Env: env, Stdin: bytes.NewReader(input), Stop: syscall.SIGTERM, Decoder: d}, err
}

// Decode lets no unknown kind or class through, since neither is redacted.
func (*Driver) Decode(line []byte) []agent.Event {
	var e childEvent
	if !wire.Parse(line, &e) || !e.Kind.Known() {
		return nil
	}
	if e.Class != "" && !e.Class.Known() {
		e.Class = agent.ClassOther
	}
	e.Event.OutOfToolCalls = e.OutOfToolCalls
	return []agent.Event{e.Event}
}
