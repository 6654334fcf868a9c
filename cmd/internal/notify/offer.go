package notify

import (
	"crypto/subtle"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// An Action is what a button asks for.
type Action string

// The actions. Each is also the name of its slash command.
const (
	Approve Action = "approve"
	Deny    Action = "deny"
	Stop    Action = "stop"
	Repair  Action = "retry"
	Dismiss Action = "dismiss"
)

var labels = map[Action]string{Approve: "Approve", Deny: "Deny", Stop: "Stop", Repair: "Repair", Dismiss: "Dismiss"}

// An Offer is the buttons of a message. It stays here: a button carries only a key to it.
type Offer struct {
	Actions  []Action `json:"actions"`
	Command  string   `json:"command"`            // the slash command that does the same
	Question int      `json:"question,omitempty"` // the task's question that it answers
	Revision string   `json:"revision,omitempty"` // of the incident
}

// callback is what Telegram hands back when a button is pressed. It may have 64 bytes.
func (m Message) callback(action Action) string {
	return string(action) + ":" + m.Event.ID + ":" + m.Key
}

// Pressed returns the message that a press came from, and what it asks for.
// The action is "" unless data is that of a button of ours.
func (o *Outbox) Pressed(data string) (Message, Action, error) {
	parts := strings.Split(data, ":")
	if len(parts) != 3 || parts[1] == "" || strings.Trim(parts[1], "0123456789abcdef") != "" {
		return Message{}, "", nil
	}
	m, err := o.Get(messageID(parts[1], Telegram))
	if errors.Is(err, fs.ErrNotExist) {
		return m, "", nil
	}
	action, offer := Action(parts[0]), m.Event.Telegram.Offer
	if err != nil || offer == nil || !slices.Contains(offer.Actions, action) ||
		subtle.ConstantTimeCompare([]byte(data), []byte(m.callback(action))) != 1 {
		return m, "", err
	}
	return m, action, nil
}
