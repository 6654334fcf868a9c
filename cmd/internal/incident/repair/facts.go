package repair

import (
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// facts are all that decide knows.
type facts struct {
	progress
	restoreFacts
	now     time.Time
	inc     incident.Incident
	newest  intake.Newest
	options Options // the run's, widened by the user's request for this incident

	stamp         string // of the installation; see intake.View.InstallStamp
	settingsHash  string
	blockerLifted bool      // the claim that was last in its way is gone
	useRemedies   bool      // repair.remedies
	faultyConfig  bool      // our own config has a fault, so a limit may be missing
	stateConsent  bool      // restore.state
	pausedUntil   time.Time // zero unless the user paused us
	canAsk        bool      // someone is at the terminal
	insideAgent   string    // the variable which shows that an agent started us
	supervised    bool      // an external supervisor manages the installation
	stopping      bool      // clawtriage was told to stop

	// Gathered once the incident is due.
	claims  []claims.Claim // the installation's recent ones, ours aside
	updater *openclaw.Busy // OpenClaw's own update or triage, if it may be at work

	// Gathered once the checks have run, if nothing has changed since.
	gateway      gatewayFacts
	shown        cause.Diagnosis // of what the checks show now
	missingFiles bool
	reinstall    *command // nil unless a reinstall is allowed, needed and possible
}

// progress is what one handoff has done so far.
type progress struct {
	hold, claim, consent answer
	checked              bool
	sharedChecks         bool // they reused commands that ran for another incident

	fullChecks bool // the next checks may not end early

	reservation  answer // against other homes
	reserveFault string

	agent      answer // to the search for one
	agentFault string // why none was found

	attempt        attemptState
	copyFault      string // why the config could not be copied first
	ranAgent       bool
	tried          []cause.Remedy
	unchecked      bool // something ran since the last checks
	mayBeStarting  bool // and it may have started the Gateway
	serviceStopped bool // someone stopped the Gateway during the attempt

	fixes         []fix // of --restore, those tried
	guessed       fix   // the one that is undone if the Gateway still fails
	configEmptied bool  // by Doctor
	leftStopped   bool  // we stopped the Gateway, and have not started it
}

// askFullChecks has the checks run again, to the end.
func (p *progress) askFullChecks() {
	p.fullChecks = true
	if p.attempt == noAttempt {
		p.checked = false
	} else {
		p.markChanged(false)
	}
}

// An answer is how a request for something ended.
type answer int

const (
	notAsked answer = iota
	granted
	refused
)

type attemptState int

const (
	noAttempt attemptState = iota
	attemptRunning
	attemptCut // it may run nothing more, and only needs its verdict
)

func (p *progress) markChanged(mayBeStarting bool) {
	p.unchecked, p.mayBeStarting = true, mayBeStarting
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
	case !f.inc.NeedsUser(), f.isSuperseded(), last.InstallStamp != f.stamp, f.blockerLifted, f.gainedConsent():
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

func (f facts) isSuperseded() bool { return f.newest.Supersedes(f.inc) }

func (f facts) passes() bool { return f.inc.Report.Status() == check.Pass }

func (f facts) fails(name check.Name) bool { return f.inc.Report.Of(name).Status == check.Fail }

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
		if conflict := (&claims.ConflictError{Claim: c}); c.State.Open() && conflict.Live() == live {
			return conflict
		}
	}
	return nil
}

func (f facts) liveClaim() *claims.ConflictError { return f.openClaim(true) }

// blocker returns the fence or unverifiable claim on the installation, or nil.
func (f facts) blocker() *claims.ConflictError { return f.openClaim(false) }

// isBusy reports that another process is verifiably at work on the installation.
func (f facts) isBusy() bool { return f.liveClaim() != nil || (f.updater != nil && f.updater.Live) }

// recentAttempts counts on either side of now, as the clock may have been set back.
func (f facts) recentAttempts() int {
	n := 0
	for _, c := range f.claims {
		if !c.Attempted.IsZero() && f.now.Sub(c.Attempted).Abs() < attemptWindow {
			n++
		}
	}
	return n
}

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
