package embedded

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	conversationVersion = 1
	maxKeptOutput       = 256 << 10 // bytes of tool output in a conversation
)

// A role is who a message is from, as chat completions spells it.
type role string

const (
	roleSystem    role = "system"
	roleUser      role = "user"
	roleAssistant role = "assistant"
	roleTool      role = "tool"
)

// A message is in a form that any API can be given, so that a conversation
// can move between routes.
type message struct {
	Role    role   `json:"role"`
	Text    string `json:"text,omitempty"`
	Calls   []call `json:"calls,omitempty"`
	Answers string `json:"answers,omitempty"` // the call that a tool's output belongs to
	Failed  bool   `json:"failed,omitempty"`

	// A model wants its reasoning back during a turn. No other gets it, and it is not saved.
	route     string
	reasoning []json.RawMessage // in the form of the route's API
}

func (m message) reasoningFor(e endpoint) []json.RawMessage {
	if m.route != e.Name {
		return nil
	}
	return slices.Clone(m.reasoning)
}

type call struct {
	ID    string          `json:"id"`
	Tool  toolName        `json:"tool"`
	Input json.RawMessage `json:"input"` // always an object

	// These are for the route that made the call, and are not saved.
	givenID   string
	signature json.RawMessage
}

var callID = lazyregexp.MustCompile(`^[\w-]{1,40}$`)

// newCall mends what the APIs would refuse to be sent back. Arguments that are
// no object become none, which every tool reports.
func newCall(id, tool, input string) call {
	given := id
	if !callID.MatchString(id) {
		id = newCallID()
	}
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(input), &object) != nil || object == nil {
		input = "{}"
	}
	return call{ID: id, Tool: toolName(tool), Input: json.RawMessage(input), givenID: given}
}

func newCallID() string { return "call_" + rand.Text() }

type conversation struct {
	Version  int       `json:"version"`
	Messages []message `json:"messages"`

	id, path string
	redactor redactor
	saved    []message // Messages, redacted
}

// openConversation begins a conversation, or reads the one with that id.
func openConversation(dir, id string, r redactor) (*conversation, error) {
	c := &conversation{id: cmp.Or(id, uuid.NewString()), redactor: r}
	c.path = filepath.Join(dir, c.id+".json")
	if id == "" {
		return c, nil
	}
	data, err := os.ReadFile(c.path)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	if err == nil && c.Version != conversationVersion {
		err = fmt.Errorf("its format is version %d, and this clawtriage reads version %d", c.Version, conversationVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume conversation %s: %w", id, err)
	}
	c.saved = slices.Clone(c.Messages)
	for _, open := range c.unanswered() {
		c.add(message{Role: roleTool, Answers: open.ID, Failed: true,
			Text: "The turn was interrupted. This call may have run in full, in part or not at all."})
	}
	return c, nil
}

func (c *conversation) unanswered() (open []call) {
	for _, m := range c.Messages {
		open = slices.DeleteFunc(append(open, m.Calls...), func(c call) bool { return c.ID == m.Answers })
	}
	return open
}

// add appends m. A call whose id is taken gets another, in m.Calls too: some
// servers number the calls of each answer from zero.
func (c *conversation) add(m message) {
	for i := range m.Calls {
		same := func(other call) bool { return other.ID == m.Calls[i].ID }
		uses := func(old message) bool { return slices.ContainsFunc(old.Calls, same) }
		if slices.ContainsFunc(m.Calls[:i], same) || slices.ContainsFunc(c.Messages, uses) {
			m.Calls[i].ID = newCallID()
		}
	}
	c.Messages = append(c.Messages, m)
	m.Text, m.Calls = c.redactor.text(m.Text), slices.Clone(m.Calls)
	for i := range m.Calls {
		m.Calls[i].Input = c.redactor.object(m.Calls[i].Input)
	}
	c.saved = append(c.saved, m)
	c.dropOldOutput()
}

// dropOldOutput also drops all reasoning so far when it drops anything: Claude refuses
// a thinking block once something before it has changed.
func (c *conversation) dropOldOutput() {
	const dropped = "(This output was dropped to save room.)"
	kept := 0
	for i, m := range slices.Backward(c.Messages) {
		if m.Role != roleTool {
			continue
		}
		kept += len(m.Text)
		if kept > maxKeptOutput && m.Text != dropped {
			c.Messages[i].Text, c.saved[i].Text = dropped, dropped
			for j := range c.Messages {
				c.Messages[j].route = "" // it goes back as another model's message would
			}
		}
	}
}

// record adds m and saves the conversation durably.
func (c *conversation) record(m message) error {
	c.add(m)
	data := encode(conversation{Version: conversationVersion, Messages: c.saved})
	if err := queue.WriteFile(c.path, data); err != nil {
		return fmt.Errorf("cannot save the conversation: %w", err)
	}
	return nil
}
