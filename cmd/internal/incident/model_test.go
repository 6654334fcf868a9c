package incident

import (
	"flag"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// follows says where an event leads, by what each state means. It shares nothing with the table.
func follows(s State, e Event) (next State, allowed bool) {
	resting := s == HandedOff || s == Unrepaired // left to the user
	idle := resting || s == Queued               // open, with no claim
	switch e {
	case Start:
		return Working, s == Queued
	case Reject:
		return Rejected, s == Queued
	case Fail:
		return Unrepaired, s == Working
	case Pass:
		return Repaired, s == Working || s == Unrepaired
	case HandOff:
		return HandedOff, (idle || s == Working) && s != HandedOff
	case Resolve:
		return Resolved, idle || s == Working
	case Requeue:
		return Queued, s == Working || resting
	case Retry:
		return Queued, resting || s == Superseded || s == Dismissed
	case Supersede:
		return Superseded, idle
	default:
		return Dismissed, idle
	}
}

// Invariants 4 and 5: only the checks after work make an incident repaired, a
// refusal changes nothing, and only a retry earns another attempt.
func TestIncidentAgreesWithItsModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	events := rapid.SampledFrom([]Event{Start, Fail, Retry, HandOff, Requeue, Pass, Supersede, Dismiss, Resolve, Reject})
	rapid.Check(t, func(rt *rapid.T) {
		inc, state, credit, entries := New("a", "state", time.Now()), Queued, true, 0
		rt.Repeat(map[string]func(*rapid.T){
			"event": func(rt *rapid.T) {
				e := events.Draw(rt, "event")
				next, allowed := follows(state, e)
				if err := inc.Apply(e, string(e)); (err == nil) != allowed {
					rt.Fatalf("%s when %s: %v", e, state, err)
				}
				if allowed {
					state, credit, entries = next, credit || e == Retry, entries+1
				}
			},
			"attempt": func(*rapid.T) {
				if state == Working && credit {
					inc.Attempts, credit = append(inc.Attempts, Attempt{}), false
				}
			},
			"": func(rt *rapid.T) {
				settled := state == Repaired || state == Resolved || state == Superseded || state == Rejected || state == Dismissed
				if inc.State != state || inc.MayAttempt() != credit || inc.Settled() != settled || len(inc.History) != min(entries, maxHistory) {
					rt.Fatalf("got %+v, want %s with %d entries; an attempt left: %v", inc, state, entries, credit)
				}
			},
		})
	})
}
