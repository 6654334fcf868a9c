// Package notify sends messages straight to chat services, a webhook or a
// command, through a durable outbox. It knows nothing of what they are about.
package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/fsm"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	formatVersion = 1
	maxText       = 16 << 10
)

// An Event is something to tell.
type Event struct {
	// ID is the same whenever the same thing is told, and differs between installations.
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Subject string    `json:"subject"` // the id of what it is about
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
}

// EventID derives an event's id from a key that names it within an installation.
func EventID(in *openclaw.Installation, key string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(in.StateDir+"\x00"+key)))
}

// A State is where a message stands.
type State string

// The states of a message.
const (
	Waiting State = "waiting"
	Sent    State = "sent"
	GivenUp State = "given-up"
)

type step string

const (
	accept step = "accept"
	giveUp step = "give up"
)

var table = fsm.New(Waiting,
	fsm.Rule[State, step]{From: []State{Waiting}, On: accept, To: Sent},
	fsm.Rule[State, step]{From: []State{Waiting}, On: giveUp, To: GivenUp},
)

// Mermaid draws the message's state machine.
func Mermaid() string { return table.Mermaid() }

// A Message is one event on its way to one notifier.
type Message struct {
	ID           string    `json:"id"`
	Installation string    `json:"installation"`
	Notifier     Name      `json:"notifier"`
	Event        Event     `json:"event"`
	State        State     `json:"state"`
	Reason       string    `json:"reason"` // why the last try failed
	Posted       time.Time `json:"posted"`
	Updated      time.Time `json:"updated"`
	NotBefore    time.Time `json:"notBefore,omitzero"` // as the service asked
	Receipt      string    `json:"receipt,omitempty"`  // the service's id for it, if it gave one
}

// Settled files the message in the queue.
func (m Message) Settled() bool { return m.State != Waiting }

// Changed is when the message last changed.
func (m Message) Changed() time.Time { return m.Updated }

// An Outbox is the queue of messages, for every installation that shares the home.
type Outbox struct {
	*queue.Queue[Message]
	home *home.Home
}

// Open does no I/O.
func Open(h *home.Home) *Outbox {
	return &Outbox{Queue: queue.New[Message](h.Path("outbox"), formatVersion), home: h}
}

// Post durably queues events, redacted and in order, for every notifier. One
// that is still in the outbox, sent or not, is not queued again.
func (o *Outbox) Post(in *openclaw.Installation, events ...Event) error {
	for _, e := range events {
		e.Text = redact.Clip(in.Redact(e.Text), maxText)
		now, messages := time.Now().UTC(), map[string]Message{}
		for _, n := range notifiers(o.home) {
			id := e.ID + "-" + string(n.name)
			messages[id] = Message{ID: id, Installation: in.StateDir, Notifier: n.name, Event: e, State: Waiting, Posted: now, Updated: now}
		}
		if err := o.PutAll(messages); err != nil {
			return err
		}
	}
	return nil
}

// Undelivered lists an installation's waiting and given-up messages, newest
// first. Beside an error it still returns those it could read.
func (o *Outbox) Undelivered(installation string) ([]Message, error) {
	all, err := o.list(installation)
	all = slices.DeleteFunc(all, func(m Message) bool { return m.State == Sent })
	configured := notifiers(o.home)
	for i, m := range all {
		if m.State == Waiting && !slices.ContainsFunc(configured, func(n notifier) bool { return n.name == m.Notifier }) {
			all[i].Reason = "this notifier is no longer configured"
		}
	}
	slices.Reverse(all)
	return all, err
}

// list returns messages in the order of sending.
func (o *Outbox) list(installation string, lanes ...queue.Lane) ([]Message, error) {
	all, err := o.List(lanes...)
	all = slices.DeleteFunc(all, func(m Message) bool { return m.Installation != installation })
	slices.SortFunc(all, func(a, b Message) int {
		return cmp.Or(a.Posted.Compare(b.Posted), a.Event.Time.Compare(b.Event.Time), cmp.Compare(a.ID, b.ID))
	})
	return all, err
}
