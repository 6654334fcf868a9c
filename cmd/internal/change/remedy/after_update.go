package remedy

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// An Update is one of the last day, whoever ran it, with which a fault began. It is empty if there is none.
type Update struct {
	From string
	At   time.Time
	// Convicted means that what fails has never worked since, or that the error is in the release's own code.
	Convicted bool
	// Before is the last snapshot of From. It may be empty.
	Before snapshot.Snapshot

	// The rest is gathered only for one that may be taken back.
	Diff    *snapshot.Difference
	Carried mend.Mend // the config's later edits
}

// takeBackForTurns comes before a restart, which the update has just made.
func takeBackForTurns(s Situation) []Plan {
	if !s.Report.IsUnanswered() {
		return nil
	}
	return takeBackUpdate(s)
}

// takeBackUpdate goes back past a snapshot of the new version, which may have been ready and yet useless.
func takeBackUpdate(s Situation) []Plan {
	d := s.Update.Diff
	if d == nil || !s.MayStart || s.HostFault() != "" || d.Shared != "" || len(d.UnreadableState()) > 0 {
		return nil
	}
	plan := Plan{What: goBackAVersion, Evidence: "it began with the update from " + s.Update.From, Rewrite: s.Update.Carried}
	switch {
	case s.Report.IsDown():
		plan.Guess = snapshot.Outage
	case s.Report.IsDegraded():
		plan.Guess = snapshot.FailingChannel
	}
	return Situation{Diff: d}.putBack(plan, d.Version())
}
