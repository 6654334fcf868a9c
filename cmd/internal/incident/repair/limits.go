package repair

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

const (
	attemptWindow = 24 * time.Hour
	maxLaunches   = 3 // of agents, on one installation within the window
)

// whyNoAttempt says why no attempt may be made on a checked incident.
func whyNoAttempt(f facts) reason {
	_, hasPlan := f.nextPlan()
	switch {
	case f.blocker() != nil:
		return blockedByClaim
	case f.updater != nil:
		return updaterMayBeAtWork
	case f.passes():
		return checksPass
	case f.inc.Report.IsDegraded() && !f.options.Restore:
		return onlyChannelFails
	case !f.options.changes():
		return repairNotAsked
	case whyForbidden(f) != none:
		return whyForbidden(f)
	case hasPlan:
		return none
	case f.inc.Report.Status() == check.Unknown && (f.options.Restore || whyNoRepair(f) == none):
		return noKnownFault
	}
	return whyNoLaunch(f)
}

// whyNoLaunch says why no agent may run. It costs money, so it has limits that remedies do not.
func whyNoLaunch(f facts) reason {
	switch why := whyNoAgent(f); {
	case why != none:
		return why
	case f.repeats:
		return attemptSpent
	case f.launches >= maxLaunches && !f.options.ByHand && f.inc.Requested == nil:
		return tooManyAttempts
	}
	return none
}

// whyForbidden says what rules out an attempt whatever the checks say.
func whyForbidden(f facts) reason {
	switch {
	case !f.inc.MayAttempt() && !f.repeats:
		return attemptSpent
	case f.inc.Declined:
		return declinedRepair
	case f.inc.Refiled:
		return recordLost
	case f.insideAgent != "":
		return insideAgent
	case f.supervised:
		return externalSupervisor
	case f.faultyConfig:
		return ownConfigFaulty
	case !f.pausedUntil.IsZero():
		return paused
	}
	return none
}

// whyNoAgent says why neither OpenClaw's own repair commands nor an agent may run.
func whyNoAgent(f facts) reason {
	s := f.situation()
	switch why := whyNoRestore(f); {
	case s.Report.IsDegraded():
		return onlyChannelFails
	case s.Report.IsUnanswered() && !f.options.Repair, s.Report.IsUnanswered() && s.Cause != cause.TurnsFailing:
		return turnsFail
	case s.LacksSoundDatabase():
		return databaseNotKept
	case f.found.Diff != nil && why != none && why != cannotStop:
		return why
	case s.Config.Guarded != "":
		return settingGuarded
	case s.NeedsState() && s.WhyStateStays() != "":
		return stateStays
	case !f.options.Repair:
		return whyNoCopyHelps(f)
	case whyNoRepair(f) != none && (!f.inAttempt || f.options.Restore): // otherwise the attempt began on these terms
		return whyNoRepair(f)
	case f.shown.Who == cause.Person:
		return checksNeedPerson
	case f.onlyGatewayFails() && !s.MayStart:
		// A Gateway started under the keeper would die with it, so no attempt could pass.
		return cannotRestart
	}
	return none
}

// whyNoRepair says what in the failure itself rules out commands and an agent.
// A copy needs only a failing check to go back: it mends what differs now, whatever caused it.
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

// whyNoRestart says why we may not restart the Gateway.
func whyNoRestart(f facts) reason {
	switch {
	case f.options.NoRestart:
		return restartForbidden
	case !f.gateway.expected.Running:
		return notMeantToRun
	case !f.gateway.managed:
		return noServiceManager
	case f.gateway.staysStopped:
		return stoppedOnPurpose
	}
	return none
}

// whyNoRestore says what keeps every copy from going back: the user may have meant what we would undo.
func whyNoRestore(f facts) reason {
	switch {
	case f.uninstalled:
		return looksUninstalled
	case f.found.ServiceRemoved && f.onlyGatewayFails():
		return serviceLooksRemoved
	case f.restoreUndone:
		return undoneByUser
	case f.gateway.answers && whyNoRestart(f) != none && !f.inAttempt:
		return cannotStop
	}
	return none
}

// whyNoCopyHelps says why --restore has nothing more to try.
func whyNoCopyHelps(f facts) reason {
	s := f.situation()
	switch d := f.found.Diff; {
	case d == nil:
		return copiesUnreadable
	case whyNoRestore(f) != none:
		return whyNoRestore(f)
	case s.Config.Fault != "":
		return configNotMended
	case f.onlyGatewayFails() && !s.MayStart:
		return cannotRestart
	case s.HostFault() != "":
		return machineAtFault
	case d.OtherBuild && d.Shared != "":
		return packageShared
	case s.Report.IsBroken() && d.Snapshot.CodeCommand() != "" && (d.OtherBuild || d.CodeUnwritable || s.Report.Fails(check.CLI)):
		return codeNotKept
	case f.copyError != "":
		return copiesUnreadable
	case d.Snapshot.ID == "":
		return noSnapshot
	}
	return nothingToPutBack
}
