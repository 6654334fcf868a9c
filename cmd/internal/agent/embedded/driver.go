package embedded

import (
	"bytes"
	"encoding/json"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// childArg is the one argument that makes this program the embedded agent.
const childArg = "__embedded-agent"

// Driver is the [agent.Driver] that Prepare sets. It is used by pointer, so that printing an agent shows no key.
type Driver struct{ setup setup }

// Launch ignores the grant: the setup says where the file tools may go.
func (d *Driver) Launch(t agent.Turn) (agent.Launch, error) {
	s := d.setup
	s.Prompt, s.Resume, s.Guarded = t.Prompt, t.Resume, t.Gate() != nil
	input, err := json.Marshal(s)
	l := agent.Launch{Args: []string{childArg}, Stdin: bytes.NewReader(input), Decode: decode}
	if err != nil || !s.Guarded {
		return l, err
	}
	address, err := t.Gate().Listen()
	l.Env, t.Gate().PromptFirst = []string{address}, true
	return l, err
}

// decode lets no unknown kind or class through, since neither is redacted.
func decode(line []byte) []agent.Event {
	var e agent.Event
	if !wire.Parse(line, &e) || !e.Kind.Known() {
		return nil
	}
	if e.Class != "" && !e.Class.Known() {
		e.Class = agent.ClassOther
	}
	return []agent.Event{e}
}
