package task

import "github.com/clawtriage/clawtriage/fsm"

// A State is where a task stands.
type State string

// The states of a task.
const (
	Queued    State = "queued"
	Planning  State = "planning"
	Running   State = "running"
	Waiting   State = "waiting"   // until its next turn is due
	Escalated State = "escalated" // until the operator answers
	Paused    State = "paused"
	Done      State = "done"
	Capped    State = "capped"
	Failed    State = "failed"
	Stopped   State = "stopped"
)

// Ended reports whether the task will take no more turns, unless its caps are raised.
func (s State) Ended() bool { return s == Done || s == Capped || s == Failed || s == Stopped }

// Active reports whether a worker is, or was when it died, at work on the task.
func (s State) Active() bool { return s == Planning || s == Running }

// An Event moves a task between states.
type Event string

// The events of a task. The last six can be the operator's.
const (
	StartPlan Event = "plan"
	Start     Event = "start"
	Requeue   Event = "requeue"
	Wait      Event = "wait"
	Escalate  Event = "escalate"
	Complete  Event = "complete"
	Cap       Event = "cap"
	Fail      Event = "fail"
	Reopen    Event = "reopen"
	Approve   Event = "approve"
	Deny      Event = "deny"
	Pause     Event = "pause"
	Resume    Event = "resume"
	Stop      Event = "stop"
)

type rule = fsm.Rule[State, Event]

var table = fsm.New(Queued,
	rule{From: []State{Queued}, On: StartPlan, To: Planning},
	rule{From: []State{Queued, Planning, Waiting}, On: Start, To: Running},
	rule{From: []State{Planning, Running}, On: Requeue, To: Queued},
	rule{From: []State{Running}, On: Wait, To: Waiting},
	rule{From: []State{Planning, Running}, On: Escalate, To: Escalated},
	rule{From: []State{Running}, On: Complete, To: Done},
	rule{From: []State{Planning, Running}, On: Cap, To: Capped},
	rule{From: []State{Queued, Planning, Running, Waiting}, On: Fail, To: Failed},
	rule{From: []State{Capped}, On: Reopen, To: Queued},
	// From paused: the escalation went unanswered for too long.
	rule{From: []State{Escalated, Paused}, On: Approve, To: Queued},
	rule{From: []State{Escalated, Paused}, On: Deny, To: Queued},
	rule{From: []State{Queued, Planning, Running, Waiting, Escalated}, On: Pause, To: Paused},
	rule{From: []State{Paused, Waiting}, On: Resume, To: Queued},
	rule{From: []State{Queued, Planning, Running, Waiting, Escalated, Paused}, On: Stop, To: Stopped},
)

// Mermaid draws the task's state machine.
func Mermaid() string { return table.Mermaid() }
