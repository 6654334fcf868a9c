package postmortem

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/fsm"
)

const formatVersion = 1

// A State is where a probe stands.
type State string

// The states of a probe.
const (
	Pending   State = "pending"   // to be sent when it is due
	Sent      State = "sent"      // its run may have started, and its end is not known
	Delivered State = "delivered" // its run replied, and the Gateway reported the delivery
	Answered  State = "answered"  // its run replied, but we saw no such report
	Cancelled State = "cancelled" // no longer wanted
	Abandoned State = "abandoned" // out of attempts or time
)

type probeEvent string

const (
	send    probeEvent = "send"
	fail    probeEvent = "no reply"
	confirm probeEvent = "reply delivered"
	answer  probeEvent = "reply seen"
	cancel  probeEvent = "cancel"
	abandon probeEvent = "give up"
)

type rule = fsm.Rule[State, probeEvent]

var table = fsm.New(Pending,
	rule{From: []State{Pending}, On: send, To: Sent},
	rule{From: []State{Sent}, On: fail, To: Pending},
	// From pending: a run that had left no trace turned up after all.
	rule{From: []State{Pending, Sent}, On: confirm, To: Delivered},
	rule{From: []State{Pending, Sent}, On: answer, To: Answered},
	rule{From: []State{Pending, Sent}, On: cancel, To: Cancelled},
	rule{From: []State{Pending, Sent}, On: abandon, To: Abandoned},
)

// Mermaid draws the probe's state machine.
func Mermaid() string { return table.Mermaid() }

// A Probe is the post-mortem of one unanswered turn. Its free text is redacted.
type Probe struct {
	ID           string    `json:"id"`
	Installation string    `json:"installation"`
	SessionKey   string    `json:"sessionKey"`
	SessionID    string    `json:"sessionId"`
	Time         time.Time `json:"time"`   // when the turn ended
	Reason       string    `json:"reason"` // why it went unanswered
	State        State     `json:"state"`
	Detail       string    `json:"detail"` // why it is in that state
	Attempts     int       `json:"attempts"`
	Due          time.Time `json:"due,omitzero"`

	// Of the latest attempt.
	RunID   string    `json:"runId"`
	SentAt  time.Time `json:"sentAt,omitzero"`
	Receipt bool      `json:"receipt"` // the Gateway reported that it sent something
}

// Settled reports whether nothing more will happen to the probe.
func (p Probe) Settled() bool { return p.State != Pending && p.State != Sent }

// Validate lets the queue tell a damaged file.
func (p Probe) Validate(id string) error {
	return home.ValidateItem(id, p.ID, p.Installation, p.State, table.States())
}

func (p Probe) due(now time.Time) bool { return home.WaitOver(p.SentAt, p.Due, now) }

// Shown is p as it may be printed. The stored one has to address its conversation.
func (p Probe) Shown(in *openclaw.Installation) Probe {
	p.SessionKey, p.SessionID = in.Redact(p.SessionKey), in.Redact(p.SessionID)
	return p
}

// probeID is the same whenever one run is seen again.
func probeID(installation, runID string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(installation+"\x00"+runID)))
}

// A Store is the queue of probes, for every installation that shares the home.
type Store struct{ *home.Store[string, Probe] }

// Open does no I/O. The store lists probes newest first.
func Open(h *home.Home) Store {
	return Store{home.NewStore[string](h, home.Kind[Probe]{
		Name: "post-mortem", Folder: "probes", Version: formatVersion,
		Installation: func(p Probe) string { return p.Installation },
		Compare:      func(a, b Probe) int { return b.Time.Compare(a.Time) },
	})}
}

func (s Store) put(p Probe) error {
	_, err := s.Update(p.ID, func(stored *Probe, _ bool) error { *stored = p; return nil })
	return err
}
