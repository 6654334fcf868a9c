package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

const goBackAVersion = "go back a version"

// GoBack puts back the least that lets the snapshot's version run. That is the state too, if it cannot read that.
func GoBack(d *snapshot.Difference, service []snapshot.Change) []Plan {
	plan := Plan{What: goBackAVersion, Evidence: "it has failed since " + d.Snapshot.Version + " was replaced"}
	return Situation{Diff: d}.putBack(plan, d.UnreadableState(), d.Version(), d.PackageDamage(), service)
}

// PutBackTheRest reverses all else that an update may have changed.
func PutBackTheRest(d *snapshot.Difference) []Plan {
	plan := Plan{What: "put back the rest", Evidence: "the old version fails without it"}
	return Situation{Diff: d}.putBack(plan, d.Config(), d.Plugins(), d.ServiceEdits())
}

func goBack(s Situation) []Plan {
	if len(s.Diff.Version()) == 0 || len(s.Diff.UnreadableState()) > 0 {
		return nil
	}
	return s.goBack()
}

func (s Situation) goBack() []Plan {
	// If the CLI loads, only the Gateway can show whether the version was at fault.
	isGuess := !s.Report.Fails(check.CLI)
	isBlamed := s.Cause == cause.BadRelease || s.Crash.Cause == cause.BadRelease || s.Diff.TooOld
	mayGuess := s.MayStart && (isBlamed || s.isSuspect(s.Diff.InstalledAt))
	if !s.Report.IsBroken() || s.HostFault() != "" || s.Diff.Shared != "" || (isGuess && !mayGuess) {
		return nil
	}
	plans := GoBack(s.Diff, s.serviceDamage())
	for i := range plans {
		plans[i].Rewrite = s.Config.Carried
		if isGuess && !s.Diff.TooOld {
			plans[i].Guess = snapshot.Outage
		}
	}
	return plans
}
