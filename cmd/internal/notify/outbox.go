// Package notify sends messages straight to chat services, a webhook or a
// command, through a durable outbox. It knows nothing of what they are about.
package notify

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/fsm"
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

	Telegram Extras `json:"telegram,omitzero"`
}

// Extras are the parts of an event that only Telegram gets.
type Extras struct {
	// Chat replaces the configured one. With no notifier for Telegram, OpenClaw's bot is borrowed to reach it.
	Chat   config.ChatID `json:"chat,omitempty"`
	Topic  int64         `json:"topic,omitempty"`
	Only   bool          `json:"only,omitempty"` // no other notifier gets the event
	Silent bool          `json:"silent,omitempty"`
	Offer  *Offer        `json:"offer,omitempty"`
}

// EventID derives an event's id from a key that names it within an installation.
func EventID(in *openclaw.Installation, key string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(in.Name()+"\x00"+key)))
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

	Key  string `json:"key,omitempty"`  // random, and known only to its buttons
	Note string `json:"note,omitempty"` // in place of spent buttons
	// Version counts revisions, and Shown is the one that the chat has. None follows a Final one.
	Version int  `json:"revised,omitempty"`
	Shown   int  `json:"shown,omitempty"`
	Final   bool `json:"final,omitempty"`
}

func messageID(eventID string, name Name) string { return eventID + "-" + string(name) }

// apply is the only way a message changes state.
func (m *Message) apply(on step) (err error) {
	m.State, err = table.Next(m.State, on)
	return err
}

// Settled files the message in the queue.
func (m Message) Settled() bool { return m.State != Waiting && !m.stale() }

// Validate lets the queue tell a damaged file.
func (m Message) Validate(id string) error {
	return home.ValidateItem(id, m.ID, m.Installation, m.State, table.States())
}

// An Outbox is the queue of messages, for every installation that shares the home.
type Outbox struct {
	*home.Store[string, Message]
	home *home.Home
}

// Open does no I/O. The outbox lists messages in the order of sending.
func Open(h *home.Home) *Outbox {
	return &Outbox{home: h, Store: home.NewStore[string](h, home.Kind[Message]{
		Name: "message", Folder: "outbox", Version: formatVersion,
		Installation: func(m Message) string { return m.Installation },
		Compare: func(a, b Message) int {
			return cmp.Or(a.Posted.Compare(b.Posted), a.Event.Time.Compare(b.Event.Time), cmp.Compare(a.ID, b.ID))
		},
	})}
}

// Post durably queues events, redacted and in order, for every notifier. One
// that is still in the outbox, sent or not, is not queued again.
func (o *Outbox) Post(in *openclaw.Installation, events ...Event) error {
	for _, e := range events {
		e.Text = redact.Clip(in.Redact(e.Text), maxText)
		now, messages := time.Now().UTC(), map[string]Message{}
		for _, name := range notifiers(o.home, e.Telegram.Chat != "") {
			m := Message{
				ID: messageID(e.ID, name), Installation: in.Name(), Notifier: name,
				Event: e, State: Waiting, Posted: now, Updated: now,
			}
			if name != Telegram {
				m.Event.Telegram = Extras{}
			} else if e.Telegram.Offer != nil {
				m.Key = rand.Text()
			}
			if name == Telegram || !e.Telegram.Only {
				messages[m.ID] = m
			}
		}
		if err := o.PutAll(messages); err != nil {
			return err
		}
	}
	return nil
}

// Undelivered lists an installation's waiting and given-up messages, newest
// first, without their keys. Beside an error it still returns those it could read.
func (o *Outbox) Undelivered(installation string) ([]Message, error) {
	all, err := o.All(installation)
	all = slices.DeleteFunc(all, func(m Message) bool { return m.State == Sent || o.marked(m) })
	for i, m := range all {
		all[i].Key = ""
		if m.State == Waiting && !o.routable(m) {
			all[i].Reason = "this notifier is no longer configured"
		}
	}
	slices.Reverse(all)
	return all, err
}

func (o *Outbox) routable(m Message) bool {
	return slices.Contains(notifiers(o.home, m.Event.Telegram.Chat != ""), m.Notifier)
}
