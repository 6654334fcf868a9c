package repair

import (
	"context"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Gateway that stays down after its attempt is started again and again. The wait is as long as the outage so far.
const (
	firstRepeat = time.Minute
	lastRepeat  = time.Hour
)

// mayRepeat reports an outage that has had its attempt. A further one launches no agent.
func (f facts) mayRepeat() bool {
	last := f.inc.LastAttempt()
	return f.options.changes() && f.inc.NeedsUser() && !f.inc.MayAttempt() && last.Checked && f.inc.Report != nil && f.inc.Report.IsDown()
}

func (f facts) isRepeatDue() bool {
	last := f.inc.Recheck
	wait := min(max(last.Last.Sub(f.inc.DownSince()), firstRepeat), lastRepeat)
	return f.mayRepeat() && (f.now.Sub(last.Last).Abs() >= wait || (f.hostCleared && !last.HostCleared))
}

// isHostCleared reports that the incident's cause was the machine's, and has gone.
func (h *repairRun) isHostCleared(ctx context.Context) bool {
	id := h.inc.Diagnosis.Cause
	return (id == cause.PortInUse || id == cause.DiskFull) && check.HasCleared(ctx, h.View.In, h.View.Program, id)
}

// triedBefore lists the steps of earlier attempts on this outage. A change by the user, or their retry, is new evidence.
func (h *repairRun) triedBefore() (steps []snapshot.Restore) {
	since := slices.MaxFunc([]time.Time{h.inc.Reopened, h.View.In.ConfigWritten(), h.View.Program.Installed()}, time.Time.Compare)
	all, _ := h.store.All(h.inc.Installation) // the run reports a damaged one
	for _, inc := range all {
		if inc.ID != h.inc.ID && (inc.State == incident.Repaired || inc.State == incident.Resolved) {
			break
		}
		for _, a := range inc.Attempts {
			if a.Ended.After(since) && (inc.ID == h.inc.ID || h.inc.Time.Sub(a.Ended) < 2*lastRepeat) && !h.options.ByHand {
				steps = append(steps, h.StepsOf(a.Claim)...)
			}
		}
	}
	return steps
}

// agentLaunches counts the attempts of the last day, but for those that are known to have launched no agent.
// It counts on either side of now, as the clock may have been set back.
func (h *repairRun) agentLaunches() (n int) {
	all, _ := h.store.All(h.inc.Installation) // an attempt whose record is lost counts
	for _, c := range h.claims {
		isFree := func(inc incident.Incident) bool {
			return slices.ContainsFunc(inc.Attempts, func(a incident.Attempt) bool { return a.Claim == c.ID && a.Agent == "" && a.Version != "" })
		}
		if !c.Attempted.IsZero() && h.now.Sub(c.Attempted).Abs() < attemptWindow && !slices.ContainsFunc(all, isFree) {
			n++
		}
	}
	return n
}
