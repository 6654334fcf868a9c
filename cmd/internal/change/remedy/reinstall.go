package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// Installs is what the package manager can do.
type Installs struct {
	// Version is the one that is, or was, installed, and Previous the one that it replaced. Either may be "".
	Version, Previous string
	// Stages means that it can install beside the package. Otherwise InPlace installs Version again, if there is a way.
	Stages  bool
	InPlace Command
	// LacksFiles means that some are missing or zeroed.
	LacksFiles bool
}

// reinstallLost comes before a start, which would fail.
func reinstallLost(s Situation) []Plan {
	if !s.Installs.LacksFiles {
		return nil
	}
	return s.reinstall(Plan{Evidence: "files of the package are missing or damaged"})
}

// reinstall replaces files that are there, so it needs an error that says so.
func reinstall(s Situation) []Plan {
	switch {
	case s.Shown != cause.MissingModule && s.Cause != cause.MissingModule, s.Diff.Snapshot.ID != "" && s.Diff.Snapshot.Has(snapshot.Package):
	case s.Report.Fails(check.CLI):
		return s.reinstall(Plan{Evidence: "the CLI does not load"})
	case s.Report.IsDown() && s.MayStart && s.isSuspect(s.Diff.InstalledAt) && len(s.Diff.ServiceDamage()) == 0:
		return s.reinstall(Plan{Guess: snapshot.Outage})
	}
	return nil
}

func (s Situation) reinstall(plan Plan) []Plan {
	plan.What = "reinstall " + s.Installs.Version
	switch {
	case s.Installs.Version == "", s.Serves && !s.ByHand && !s.Report.IsBroken():
		return nil
	case s.Installs.Stages:
		plan.Install, plan.Online = s.Installs.Version, s.allows(Network)
	case s.Installs.InPlace != nil && s.allows(Network):
		plan.Run = s.Installs.InPlace
	default:
		return nil
	}
	return []Plan{plan}
}

// installPrevious goes back a version that no snapshot holds. The swap is refused if that cannot read the state.
func installPrevious(s Situation) []Plan {
	previous := s.Installs.Previous
	if s.Cause != cause.BadRelease || !s.Report.IsBroken() || !s.MayStart || s.HostFault() != "" ||
		previous == "" || !s.Installs.Stages || len(s.Diff.Version()) > 0 {
		return nil
	}
	return []Plan{{
		What: goBackAVersion, Evidence: "it has failed since " + previous + " was replaced", Guess: snapshot.Outage,
		Install: previous, Online: s.allows(Network), Rewrite: s.Config.Carried,
	}}
}
