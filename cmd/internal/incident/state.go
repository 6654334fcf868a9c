package incident

import "github.com/clawtriage/clawtriage/fsm"

// A State is where an incident stands.
type State string

// The states of an incident.
const (
	Queued     State = "queued"
	Working    State = "working"
	HandedOff  State = "handed-off"
	Repaired   State = "repaired"
	Unrepaired State = "unrepaired"
	Resolved   State = "resolved"
	Superseded State = "superseded"
	Rejected   State = "rejected"
	Dismissed  State = "dismissed"
)

// Open reports whether something may still happen to an incident by itself.
func (s State) Open() bool { return s == Queued || s == Working || s == HandedOff || s == Unrepaired }

// An Event moves an incident between states.
type Event string

// The events of an incident.
const (
	Start     Event = "start"
	HandOff   Event = "hand off"
	Pass      Event = "checks pass"
	Fail      Event = "checks fail"
	Resolve   Event = "resolve"
	Requeue   Event = "requeue"
	Retry     Event = "retry"
	Supersede Event = "supersede"
	Reject    Event = "reject"
	Dismiss   Event = "dismiss"
)

type rule = fsm.Rule[State, Event]

var table = fsm.New(Queued,
	rule{From: []State{Queued}, On: Start, To: Working},
	rule{From: []State{Queued, Working, Unrepaired}, On: HandOff, To: HandedOff},
	// From unrepaired: the attempt was interrupted before it could be checked.
	rule{From: []State{Working, Unrepaired}, On: Pass, To: Repaired},
	rule{From: []State{Working}, On: Fail, To: Unrepaired},
	rule{From: []State{Queued, Working, HandedOff, Unrepaired}, On: Resolve, To: Resolved},
	rule{From: []State{Working, HandedOff, Unrepaired}, On: Requeue, To: Queued},
	rule{From: []State{HandedOff, Unrepaired, Superseded, Dismissed}, On: Retry, To: Queued},
	rule{From: []State{Queued, HandedOff, Unrepaired}, On: Supersede, To: Superseded},
	rule{From: []State{Queued}, On: Reject, To: Rejected},
	rule{From: []State{Queued, HandedOff, Unrepaired}, On: Dismiss, To: Dismissed},
)

// Mermaid draws the incident's state machine.
func Mermaid() string { return table.Mermaid() }
