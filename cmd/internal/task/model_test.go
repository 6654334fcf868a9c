package task

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// follows says where an event leads, by what each state means. It shares nothing with the table.
func follows(s State, e Event) (next State, allowed bool) {
	atWork := s == Planning || s == Running
	selfDriven := atWork || s == Queued || s == Waiting // goes on without the operator
	switch e {
	case StartPlan:
		return Planning, s == Queued
	case Start:
		return Running, selfDriven && s != Running
	case Wait:
		return Waiting, s == Running
	case Complete:
		return Done, s == Running
	case Requeue:
		return Queued, atWork
	case Escalate:
		return Escalated, atWork
	case Cap:
		return Capped, atWork
	case Fail:
		return Failed, selfDriven
	case Approve, Deny:
		return Queued, s == Escalated || s == Paused
	case Pause:
		return Paused, selfDriven || s == Escalated
	case Resume:
		return Queued, s == Paused || s == Waiting
	default:
		return Stopped, selfDriven || s == Escalated || s == Paused
	}
}

// Invariant 6: a task that has ended, or waits for the operator, takes no turn
// by itself. A question outlasts a pause and nothing else.
func TestTaskAgreesWithItsModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	events := rapid.SampledFrom([]Event{Start, StartPlan, Escalate, Wait, Pause, Resume, Approve, Deny, Requeue, Complete, Cap, Fail, Stop})
	rapid.Check(t, func(rt *rapid.T) {
		task, state, asked, entries := Task{State: Queued, Closed: true}, Queued, false, 0
		for _, e := range rapid.SliceOfN(events, 20, 60).Draw(rt, "events") {
			next, allowed := follows(state, e)
			if err := task.Apply(e, string(e)); (err == nil) != allowed {
				rt.Fatalf("%s when %s: %v", e, state, err)
			}
			if allowed {
				state, asked, entries = next, e == Escalate || asked && e == Pause, entries+1
			}
			if allowed && e == Escalate {
				task.Question = &Question{}
			}
			_, stoppable := follows(state, Stop)
			if task.State != state || (task.Question != nil) != asked || task.Settled() == stoppable || len(task.History) != entries {
				rt.Fatalf("got %+v, want %s with %d entries; a question: %v", task, state, entries, asked)
			}
		}
	})
}
