package repair

import (
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// facts are all that the policy knows.
type facts struct {
	now     time.Time
	inc     incident.Incident // as last stored
	newest  intake.Newest
	options Options // the run's, widened by the user's request for this incident
	config  config.Config

	stamp         string    // of the installation; see intake.View.InstallStamp
	settingsHash  string    // changes when a repair that was not possible may have become so
	blockerLifted bool      // the claim that was last in its way is gone
	faultyConfig  bool      // our own config has a fault, so a limit may be missing
	pausedUntil   time.Time // zero unless the user paused us
	insideAgent   string    // the variable which shows that an agent started us

	hostCleared bool      // the incident's cause was the machine's, and has gone
	answered    time.Time // the last turn that was
	repeats     bool      // this run may make a further attempt on an outage; see mayRepeat

	// Gathered once the incident is due.
	claims     []claims.Claim // the installation's recent ones, ours aside
	updater    *openclaw.Busy // OpenClaw's own update or triage, if it may be at work
	supervised bool           // an external supervisor manages the installation
	hasClaim   bool
	inAttempt  bool

	// Gathered after each run of the checks.
	gateway     gatewayFacts
	shown       cause.Diagnosis  // of what the checks show now
	found       remedy.Situation // what was read; see situation
	copyError   string           // why a snapshot could not be used
	launches    int              // of agents, in the last day
	beingEdited bool             // the config, since the incident began
	// What the user may have meant.
	uninstalled, restoreUndone bool
}

const (
	// With nothing changed, an open incident is checked again after an hour, then ever later, up to a day.
	firstRecheck = time.Hour
	lastRecheck  = 24 * time.Hour
)

// isDue reports whether anything has changed, or enough time has passed, to look at the incident again.
func (f facts) isDue() bool {
	last := f.inc.Recheck
	switch {
	case !f.inc.NeedsUser(), f.isSuperseded(), last.InstallStamp != f.stamp, f.blockerLifted, f.gainedConsent(), f.isRepeatDue():
		return true
	case f.inc.Failure.Kind == openclaw.Unanswered && f.answered.After(last.Last):
		return true
	case f.now.Sub(last.Last).Abs() >= min(firstRecheck<<min(last.Count, 8), lastRecheck):
		return true
	}
	return f.wantsRepair() && last.Terms != f.settingsHash
}

// wantsRepair reports a handed-off incident that has an attempt left, in a run that may make it.
func (f facts) wantsRepair() bool {
	return f.options.changes() && f.inc.State == incident.HandedOff && f.inc.MayAttempt()
}

// gainedConsent reports an incident whose attempt ended for want of a consent that the user has since given.
func (f facts) gainedConsent() bool {
	last := f.inc.LastAttempt()
	return f.options.Restore && f.config.Restore.State && f.inc.State == incident.Unrepaired && last != nil && last.LackedConsent
}

func (f facts) isSuperseded() bool { return f.newest.Supersedes(f.inc) }

func (f facts) passes() bool { return f.inc.Report.Status() == check.Pass }

func (f facts) ranAgent() bool { return f.inAttempt && f.inc.LastAttempt().Agent != "" }

// isResolved reports that the checks pass and the update, if there was one, is complete.
func (f facts) isResolved() bool {
	return f.passes() && (f.inc.Update == "" || f.inc.Update == incident.Complete)
}

func (f facts) onlyGatewayFails() bool {
	isOther := func(c check.Check) bool { return c.Name != check.Gateway && c.Name != check.RPC }
	return !slices.ContainsFunc(f.inc.Report.With(check.Fail), isOther)
}

// openClaim returns an open claim whose holder is, or is not, verifiably alive.
func (f facts) openClaim(live bool) *claims.ConflictError {
	for _, c := range f.claims {
		if c.State.Open() && c.Live() == live {
			return &claims.ConflictError{Claim: c}
		}
	}
	return nil
}

func (f facts) liveClaim() *claims.ConflictError { return f.openClaim(true) }

// blocker returns the fence or unverifiable claim on the installation, or nil.
func (f facts) blocker() *claims.ConflictError { return f.openClaim(false) }

// isBusy reports that another process is verifiably at work on the installation.
func (f facts) isBusy() bool { return f.liveClaim() != nil || (f.updater != nil && f.updater.Live) }

// unrecordedAttempts are counted in the claims, which are the authority, and missing from the incident.
func (f facts) unrecordedAttempts() (missing []incident.Attempt) {
	for _, c := range slices.Backward(f.claims) {
		if c.Subject != string(f.inc.ID) || c.Attempted.IsZero() {
			continue
		}
		for len(f.inc.Attempts)+len(missing) < c.Attempts {
			missing = append(missing, incident.Attempt{Claim: c.ID, Started: c.Attempted})
		}
	}
	return missing
}
