package repair

import (
	"cmp"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A step is the next thing to do about an incident. The functions that choose it are pure.
type step struct {
	action action
	reason reason
	plan   remedy.Plan // to apply
}

type action string

const (
	goOn action = "go on"

	leave     action = "leave it"
	wait      action = "wait"
	supersede action = "supersede"
	resolve   action = "resolve"
	handOff   action = "hand off"

	requeue      action = "requeue"
	retry        action = "allow another attempt"
	adoptAttempt action = "adopt a dead worker's attempt"
	judgeAttempt action = "judge an attempt that ended unchecked"

	checkFully action = "run the slow checks too"
	apply      action = "apply a plan"
	runAgent   action = "run the agent"
	endAttempt action = "end the attempt"
)

func do(a action) step                 { return step{action: a} }
func (s step) because(why reason) step { s.reason = why; return s }

// mayHold avoids the hold where it can: taking it moves a file, which wakes the watcher again.
func mayHold(f facts) step {
	switch {
	case !f.isDue():
		return do(leave)
	case f.faultyConfig && f.inc.Requested != nil && f.inc.State == incident.Queued:
		return do(wait).because(ownConfigFaulty) // a handoff would drop the request
	case !f.isBusy(), f.isSuperseded() && f.inc.State != incident.Working:
		return do(goOn)
	case f.liveClaim() != nil && f.liveClaim().Claim.Subject == string(f.inc.ID):
		return do(leave) // whoever has claimed this very incident will tell of it
	case f.inc.State == incident.Queued:
		return do(wait).because(othersAtWork)
	}
	return do(leave)
}

// mayCheck judges an incident that we hold. A worker that left it working is therefore dead.
func mayCheck(f facts) step {
	last, abandoned := f.inc.LastAttempt(), f.inc.State == incident.Working
	switch {
	case !f.inc.State.Open(), !f.isDue(), abandoned && f.isBusy():
		return do(leave)
	case abandoned && last != nil && last.Ended.IsZero():
		return do(adoptAttempt).because(diedInAttempt)
	case abandoned:
		return do(requeue).because(diedBeforeAttempt)
	case f.isSuperseded():
		return do(supersede).because(newerFailure)
	case f.gainedConsent():
		return do(retry).because(consentGiven)
	case f.wantsRepair() && whyForbidden(f) == none && (f.options.Restore || whyNoRepair(f) == none) && f.blocker() == nil:
		return do(requeue).because(offeredForRepair)
	case f.isBusy() && f.inc.State == incident.Queued:
		return do(wait).because(othersAtWork)
	case f.isBusy():
		return do(leave)
	}
	return do(goOn)
}

// decide judges fresh checks: may we change anything, and by which plan?
func decide(f facts) step {
	switch {
	case f.inAttempt:
		return decideInAttempt(f)
	case f.repeats && f.hasClaim && !f.passes():
		return decideRepeat(f)
	case !f.hasClaim:
		return decideWithoutClaim(f)
	case f.isBusy():
		return do(wait).because(othersAtWork)
	case f.isResolved():
		return do(resolve)
	case f.isSuperseded():
		return do(supersede).because(newerFailure)
	}
	if why := whyNoAttempt(f); why != none && f.inc.Report.Quick {
		return do(checkFully)
	} else if why != none {
		return do(handOff).because(why)
	}
	return choose(f)
}

// decideWithoutClaim can launch nothing.
func decideWithoutClaim(f facts) step {
	last, why := f.inc.LastAttempt(), whyNoAttempt(f)
	unrepaired := f.inc.State == incident.Unrepaired
	wasOfferedRepair := f.inc.State == incident.HandedOff && f.inc.Recheck.Terms != ""
	switch {
	case unrepaired && last != nil && !last.Checked:
		return do(judgeAttempt)
	case f.isResolved():
		return do(resolve)
	case unrepaired && !f.passes():
		return do(leave) // its reason, how the attempt ended, still stands
	case why == none, wasOfferedRepair && !f.options.changes() && !f.passes():
		return do(leave) // keep the reason that a run with --repair gave
	}
	return do(handOff).because(why)
}

// decideRepeat leaves the incident as it stands, unless there is a plan.
func decideRepeat(f facts) step {
	if next := choose(f); whyNoAttempt(f) == none && !f.isBusy() && next.action != endAttempt {
		return next
	}
	return do(leave)
}

// decideInAttempt ends with the agent, but for a restart that the agent had no way to make.
func decideInAttempt(f facts) step {
	report := f.inc.Report
	mayRestart := f.config.Repair.Remedies && whyNoRestart(f) == none && len(f.found.Steps) == 0
	switch {
	case f.ranAgent() && report.Quick:
		return do(checkFully)
	case f.ranAgent() && mayRestart && report.IsDown() && !report.Fails(check.CLI) && !report.Fails(check.Doctor):
		return step{action: apply, plan: remedy.Restart}
	case f.ranAgent(), report.Status() != check.Fail:
		return do(endAttempt)
	case f.isBusy():
		return do(endAttempt).because(stoppedForOthers)
	}
	return choose(f)
}

// choose picks a plan or else the agent. It gives up only once the slow checks have run.
func choose(f facts) step {
	switch plan, found := f.nextPlan(); {
	case found && f.beingEdited && !f.inAttempt && len(plan.Rewrite.Drafts) > 0:
		return do(wait).because(stillEditing)
	case found && !plan.Lint:
		return step{action: apply, plan: plan}
	case f.inc.Report.Quick:
		return do(checkFully)
	case whyNoLaunch(f) != none:
		return do(endAttempt).because(whyNoLaunch(f))
	}
	return do(runAgent)
}

func (f facts) nextPlan() (remedy.Plan, bool) {
	if f.inc.Report.Status() != check.Fail {
		return remedy.Plan{}, false
	}
	s := f.situation()
	if whyNoRestore(f) != none || f.found.Diff == nil {
		s.Allowed &^= remedy.Restore | remedy.State
	}
	if f.config.Repair.Remedies && whyNoAgent(f) == none {
		s.Allowed |= remedy.Repair
	}
	if s.Allowed != 0 && (f.config.Repair.Reinstall || f.options.ByHand) {
		s.Allowed |= remedy.Network
	}
	return remedy.Next(s)
}

// situation is what the remedies are given, with the consent that concerns copies.
func (f facts) situation() remedy.Situation {
	s := f.found
	s.Now, s.Report, s.Diff = f.now, *f.inc.Report, cmp.Or(s.Diff, &snapshot.Difference{})
	s.Cause, s.Recorded, s.Shown = f.inc.Diagnosis.Cause, f.inc.RecordedDiagnosis().Cause, f.shown.Cause
	s.ByHand = f.options.ByHand
	s.MayStart, s.LeftStopped, s.NoCommands = whyNoRestart(f) == none, f.gateway.leftStopped, !f.config.Repair.Remedies
	if f.options.Restore {
		s.Allowed = remedy.Restore
		if f.config.Restore.State {
			s.Allowed |= remedy.State
		}
	}
	return s
}
