package repair

import (
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// The limits on attempts.
const (
	attemptWindow = 24 * time.Hour
	maxAttempts   = 3 // on one installation within the window
)

// A step is the next thing to do about an incident.
type step struct {
	action action
	reason reason
	remedy cause.Remedy // for runRemedy
	fix    fix          // for runFix
}

type action string

// The actions, in the order in which a repair meets them.
const (
	announce     action = "announce"
	takeHold     action = "take the hold"
	copyAttempts action = "copy attempts from the claims"
	adoptAttempt action = "adopt a dead worker's attempt"
	requeue      action = "requeue"
	retry        action = "allow another attempt"
	takeClaim    action = "take the claim"
	runChecks    action = "run the checks"
	checkFully   action = "run the slow checks too"
	findAgent    action = "find an agent"
	askUser      action = "ask the user"
	reserve      action = "keep other homes off"
	beginAttempt action = "begin the attempt"
	runFix       action = "run a step of --restore"
	runRemedy    action = "run a remedy"
	runAgent     action = "run the agent"
	checkAgain   action = "check again"

	// Each of these ends the handoff.
	leave        action = "leave it"
	wait         action = "wait"
	supersede    action = "supersede"
	resolve      action = "resolve"
	handOff      action = "hand off"
	endAttempt   action = "end the attempt"
	judgeAttempt action = "judge an attempt that ended unchecked"
)

func (a action) isLast() bool {
	return slices.Contains([]action{leave, wait, supersede, resolve, handOff, endAttempt, judgeAttempt}, a)
}

func do(a action) step                 { return step{action: a} }
func (s step) because(why reason) step { s.reason = why; return s }

// decide is the whole policy of a repair. It is pure: it has no clock, store or process.
func decide(f facts) step {
	switch {
	case f.attempt != noAttempt:
		return decideInAttempt(f)
	case f.stopping:
		return do(leave)
	case f.hold != granted:
		return decideBeforeHold(f)
	case !f.checked:
		return decideBeforeChecks(f)
	case f.claim != granted:
		return decideWithoutClaim(f)
	}
	return decideWithClaim(f)
}

// decideBeforeHold avoids the hold where it can: taking it moves a file, which wakes the watcher again.
func decideBeforeHold(f facts) step {
	switch {
	case f.inc.Untold:
		return do(announce)
	case f.hold == refused, !f.isDue():
		return do(leave)
	case f.faultyConfig && f.inc.Requested != nil && f.inc.State == incident.Queued:
		return do(wait).because(ownConfigFaulty) // a handoff would drop the request
	case !f.isBusy(), f.isSuperseded() && f.inc.State != incident.Working:
		return do(takeHold)
	case f.liveClaim() != nil && f.liveClaim().Claim.Subject == string(f.inc.ID):
		return do(leave) // whoever has claimed this very incident will tell of it
	case f.inc.State == incident.Queued:
		return do(wait).because(othersAtWork)
	}
	return do(leave)
}

func decideBeforeChecks(f facts) step {
	last := f.inc.LastAttempt()
	// We hold the incident, so a worker that left it working is dead.
	abandoned := f.inc.State == incident.Working && f.claim != granted
	switch {
	case f.claim != granted && (!f.inc.State.Open() || !f.isDue()):
		return do(leave)
	case len(f.unrecordedAttempts()) > 0:
		return do(copyAttempts)
	case f.claim == granted:
		return do(runChecks)
	case abandoned && f.isBusy():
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
		return do(leave) // Skip the checks while another process is changing the installation.
	case f.inc.State == incident.Queued && f.claim == notAsked:
		return do(takeClaim)
	}
	return do(runChecks)
}

// decideWithoutClaim judges fresh checks, and can launch nothing.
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

// decideWithClaim judges fresh checks, and begins the attempt if one is allowed.
func decideWithClaim(f facts) step {
	why, next := whyNoAttempt(f), nextFix(f)
	needsAgent := next.kind == noFix && nextRemedy(f) == ""
	switch {
	case f.isBusy():
		return do(wait).because(othersAtWork)
	case f.isResolved():
		return do(resolve)
	case f.isSuperseded():
		return do(supersede).because(newerFailure)
	case f.inc.Report.Quick && (why != none || next.kind == noFix || next.kind == measureAll):
		return do(checkFully)
	case why != none:
		return do(handOff).because(why)
	case f.copyFault != "":
		return do(handOff).because(configNotCopied)
	case next.kind != noFix: // nobody is asked about an agent until the fixes have failed
	case f.agent == notAsked && (needsAgent || f.needsConsent()):
		return do(findAgent)
	case f.agent == refused && needsAgent:
		return do(handOff).because(noAgent)
	case f.agent == granted && f.needsConsent():
		return do(askUser)
	}
	switch f.reservation {
	case notAsked:
		return do(reserve)
	case refused:
		return do(handOff).because(notReserved)
	}
	return do(beginAttempt)
}

// decideInAttempt runs the fixes, the remedies and then, if a check still fails, one agent.
func decideInAttempt(f facts) step {
	next := nextFix(f)
	switch {
	case f.stopping && f.attempt == attemptRunning:
		return do(endAttempt).because(toldToStop)
	case f.stopping:
		return do(endAttempt)
	case f.unchecked:
		return do(checkAgain)
	case f.attempt == attemptCut:
		return do(endAttempt)
	case f.ranAgent && canRun(f, cause.GatewayRestart):
		// An agent may have mended the fault and had no way to restart the Gateway.
		return step{action: runRemedy, remedy: cause.GatewayRestart}
	case f.inc.Report.Quick && (f.ranAgent || next.kind == noFix || next.kind == measureAll):
		return do(checkFully)
	case f.ranAgent, f.inc.Report.Status() != check.Fail && !f.configEmptied:
		return do(endAttempt)
	case f.isBusy():
		return do(endAttempt).because(stoppedForOthers)
	case next.kind != noFix:
		return step{action: runFix, fix: next}
	case f.leftStopped && f.mayStart() && !f.configEmptied && !f.hasTried(fix{kind: startGateway}):
		// Its service manager goes on trying, as it did before we came.
		return step{action: runFix, fix: fix{kind: startGateway}}
	case whyNoAgent(f) != none:
		return do(endAttempt).because(whyNoAgent(f))
	case nextRemedy(f) != "":
		return step{action: runRemedy, remedy: nextRemedy(f)}
	case whyNotOurs(f) != none:
		return do(endAttempt).because(whyNotOurs(f))
	case f.agent == notAsked:
		return do(findAgent)
	case f.agent == refused:
		return do(endAttempt).because(noAgent)
	case f.needsConsent():
		return do(askUser)
	case f.consent == refused:
		return do(endAttempt).because(declinedAgent)
	}
	return do(runAgent)
}

func (f facts) needsConsent() bool {
	return f.canAsk && f.consent == notAsked && f.inc.Requested == nil
}

// whyNoAttempt says why no attempt may be made on a checked incident.
func whyNoAttempt(f facts) reason {
	switch {
	case f.blocker() != nil:
		return blockedByClaim
	case f.updater != nil:
		return updaterMayBeAtWork
	case f.passes():
		return checksPass
	case f.isDegraded() && !f.options.Restore:
		return onlyChannelFails
	case !f.options.changes():
		return repairNotAsked
	case whyForbidden(f) != none:
		return whyForbidden(f)
	case nextFix(f).kind != noFix:
		return none
	case f.inc.Report.Status() == check.Unknown && (f.options.Restore || whyNoRepair(f) == none):
		return noKnownFault
	case whyNoAgent(f) != none:
		return whyNoAgent(f)
	}
	return whyNotOurs(f)
}

// whyNoAgent says why no remedy or agent may follow the fixes.
func whyNoAgent(f facts) reason {
	switch {
	case whyLeftToUser(f) != none:
		return whyLeftToUser(f)
	case !f.options.Repair:
		return whyNoFix(f)
	case f.attempt != noAttempt && len(f.fixes) == 0:
		return none // the attempt began on these terms
	}
	return whyNoRepair(f)
}

// whyForbidden says what rules out an attempt whatever the checks say.
func whyForbidden(f facts) reason {
	switch {
	case !f.inc.MayAttempt():
		return attemptSpent
	case f.inc.Declined:
		return declinedRepair
	case f.inc.Refiled:
		return recordLost
	case f.insideAgent != "":
		return insideAgent
	case f.supervised:
		return externalSupervisor
	case f.recentAttempts() >= maxAttempts:
		return tooManyAttempts
	case f.faultyConfig:
		return ownConfigFaulty
	case !f.pausedUntil.IsZero():
		return paused
	}
	return none
}

// whyNoRepair says what in the failure itself rules out remedies and an agent.
// The fixes need only a failing check: they mend what differs now, whatever caused it.
func whyNoRepair(f facts) reason {
	switch {
	case f.inc.Failure.Refusal() != "":
		return updaterRefused
	case f.inc.Diagnosis.Who == cause.Person:
		return causeNeedsPerson
	case f.now.Sub(f.inc.Time) >= attemptWindow:
		return tooOld
	case f.inc.Time.Sub(f.now) >= attemptWindow:
		return datedAhead
	}
	return none
}

// whyNotOurs says why what fails now is not ours to fix.
func whyNotOurs(f facts) reason {
	switch {
	case f.shown.Who == cause.Person:
		return checksNeedPerson
	case f.onlyGatewayFails() && whyNoRestart(f) != none:
		// A Gateway started under the keeper would die with it, so no attempt could pass.
		return cannotRestart
	}
	return none
}

// whyNoRestart says why we may not restart the Gateway.
func whyNoRestart(f facts) reason {
	switch {
	case f.options.NoRestart:
		return restartForbidden
	case f.serviceStopped:
		return stoppedDuringRepair
	case !f.gateway.expected.Running:
		return notMeantToRun
	case !f.gateway.managed:
		return noServiceManager
	case f.gateway.staysStopped:
		return stoppedOnPurpose
	}
	return none
}

// nextRemedy picks the first remedy that can run now, for the incident's cause
// or for what the checks show. It returns "" if none is left.
func nextRemedy(f facts) cause.Remedy {
	// Whatever was mended, a Gateway that is down will not notice by itself. A
	// restart alters no file, so it comes before what the checks alone suggest.
	restart := []cause.Remedy{cause.GatewayRestart}
	named, recorded := f.inc.Diagnosis.Cause.Remedies(), f.inc.RecordedDiagnosis().Cause.Remedies()
	for _, remedy := range slices.Concat(named, recorded, restart, f.shown.Cause.Remedies()) {
		if canRun(f, remedy) {
			return remedy
		}
	}
	return ""
}

func canRun(f facts, remedy cause.Remedy) bool {
	switch {
	case !f.useRemedies, slices.Contains(f.tried, remedy):
		return false
	case remedy == cause.Reinstall:
		return f.reinstall != nil
	case f.inc.Report.Of(check.CLI).Status != check.Pass:
		return false
	case remedy == cause.DoctorFix && f.options.Restore:
		return f.fails(check.Doctor) // it does not rewrite a config that lints clean
	case remedy == cause.GatewayRestart:
		// A Gateway cannot start on a config that Doctor rejects.
		return f.isDown() && !f.fails(check.Doctor) && whyNoRestart(f) == none
	}
	return true
}
