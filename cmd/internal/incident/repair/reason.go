package repair

import (
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// A reason is why decide chose a step. Its value is the text for the user, unless explain adds facts to it.
type reason string

const (
	none reason = ""

	othersAtWork      reason = "waiting"
	newerFailure      reason = "a newer failure replaces it"
	offeredForRepair  reason = "offered for repair"
	diedBeforeAttempt reason = "its worker died before any attempt"
	diedInAttempt     reason = "clawtriage was stopped during the attempt"

	blockedByClaim     reason = "once nothing of it is running, lift it with: clawtriage debug release"
	updaterMayBeAtWork reason = "OpenClaw's own updater may be at work"
	checksPass         reason = "the checks pass"
	repairNotAsked     reason = "no repair was asked for; to make one, run: clawtriage repair"
	noKnownFault       reason = "no check is known to fail"
	recordLost         reason = "what was done about it before is not known, as a record was lost; allow an attempt with: clawtriage retry"
	attemptSpent       reason = "it has had its attempt; allow another with: clawtriage retry"
	declinedRepair     reason = "you declined the repair; to be asked again: clawtriage retry"
	insideAgent        reason = "clawtriage is running inside an agent"
	externalSupervisor reason = "an external supervisor manages this installation"
	updaterRefused     reason = "the updater refused"
	causeNeedsPerson   reason = "only a person can fix"
	tooOld             reason = "the failure is over 24 hours old"
	datedAhead         reason = "the failure is dated over 24 hours ahead of the clock, so its age is unknown"
	tooManyAttempts    reason = "this installation has had too many attempts"
	ownConfigFaulty    reason = "clawtriage's own config has a fault; see it with: clawtriage debug check"
	checksNeedPerson   reason = "which only a person can fix"
	cannotRestart      reason = "only the Gateway is left to restart"
	configNotCopied    reason = "the config could not be copied first"
	notReserved        reason = "a second repair could not be ruled out"
	noAgent            reason = "there is no agent"
	declinedAgent      reason = "you declined the agent"
	toldToStop         reason = "clawtriage was told to stop"
	stoppedForOthers   reason = "went no further"

	onlyChannelFails    reason = "a restart or an agent would not mend that"
	paused              reason = "clawtriage is paused"
	consentGiven        reason = "restore.state was turned on"
	looksUninstalled    reason = "OpenClaw seems to have been uninstalled; if you did not mean that, run: clawtriage restore"
	serviceLooksRemoved reason = "its service seems to have been uninstalled; if you did not mean that, run: clawtriage restore"
	undoneByUser        reason = "you undid the last restore; to restore again, run: clawtriage restore"
	cannotStop          reason = "a restore would have to restart the Gateway"
	machineAtFault      reason = "which no restore would mend"
	packageShared       reason = "the version cannot go back"
	codeNotKept         reason = "the snapshot could not hold the code"
	copiesUnreadable    reason = "no snapshot could be used"
	noSnapshot          reason = "there is no snapshot to restore; --repair would try an agent"
	nothingToPutBack    reason = "nothing else in the snapshot would help; --repair would try an agent"
	stateNotKept        reason = "the state would have to go back, and there is no snapshot of it"
	stateNeedsConsent   reason = "restore.state is off"
	stateTooOld         reason = "the snapshot is over two days old"
	stateWasUsed        reason = "a newer version has been serving since the snapshot"

	restartForbidden    reason = "--no-restart forbids that"
	stoppedDuringRepair reason = intake.StoppedByOperator
	notMeantToRun       reason = "it is not meant to run"
	noServiceManager    reason = "it has no service manager: restart it the way you started it"
	stoppedOnPurpose    reason = "its service was stopped on purpose"
)

// explain words a reason for the user.
func (f facts) explain(why reason) string {
	switch why {
	case othersAtWork:
		return fmt.Sprintf("%s: %s", why, f.whoIsAtWork())
	case stoppedForOthers:
		return fmt.Sprintf("%s, as %s", why, f.whoIsAtWork())
	case newerFailure:
		return f.newest.Reason()
	case blockedByClaim:
		return fmt.Sprintf("%v; %s %s", f.blocker(), why, f.blocker().Claim.ID)
	case updaterMayBeAtWork:
		return f.updater.Reason
	case checksPass:
		return f.inc.HealthSummary()
	case noKnownFault:
		return fmt.Sprintf("%s: %s", why, f.inc.Report.With(check.Unknown)[0].Detail)
	case attemptSpent, declinedRepair, recordLost:
		return fmt.Sprintf("%s %s", why, f.inc.ID)
	case insideAgent:
		return fmt.Sprintf("%s (%s is set)", why, f.insideAgent)
	case updaterRefused:
		return f.inc.Failure.Refusal()
	case causeNeedsPerson:
		return fmt.Sprintf("%s %s", why, f.inc.Diagnosis.Cause)
	case tooManyAttempts:
		return fmt.Sprintf("this installation has had %d attempts in 24 hours", f.recentAttempts())
	case checksNeedPerson:
		return fmt.Sprintf("the checks show %s, %s", f.shown.Cause, why)
	case paused:
		return fmt.Sprintf("%s until %s. %s", why, f.pausedUntil.Local().Format("2006-01-02 15:04"), f.nextStep(why))
	case onlyChannelFails:
		return fmt.Sprintf("%s, and %s", f.inc.Report.Of(check.Channels).Detail, why)
	case machineAtFault:
		return fmt.Sprintf("the machine shows %s, %s", f.hostFault(), why)
	case packageShared:
		return fmt.Sprintf("%s: %s", why, f.diff.Shared)
	case codeNotKept:
		return fmt.Sprintf("%s. %s", why, f.nextStep(why))
	case copiesUnreadable:
		return string(why) + prefixed(": ", f.copyError)
	case stateNeedsConsent, stateTooOld, stateWasUsed:
		return fmt.Sprintf("the state would have to go back, and %s. %s", why, f.nextStep(why))
	case cannotRestart, cannotStop:
		return fmt.Sprintf("%s, and %s", why, f.explain(whyNoRestart(f)))
	case configNotCopied:
		return fmt.Sprintf("%s: %s", why, f.copyFault)
	case notReserved:
		return fmt.Sprintf("%s: %s", why, f.reserveFault)
	case noAgent:
		return f.agentFault
	case notMeantToRun:
		return f.gateway.expected.Why
	}
	return string(why)
}

// nextStep is the sentence with the one command that would move the incident on, or "" if there is none.
func (f facts) nextStep(why reason) string {
	switch why {
	case stateNeedsConsent, stateTooOld, stateWasUsed:
		return fmt.Sprintf("Going back would set aside %s. To do it, run: %s",
			f.diff.WouldSetAside(f.diff.StateAtFault()), f.diff.StateCommand())
	case codeNotKept:
		return "To get the code back: " + f.diff.Snapshot.CodeCommand()
	case paused:
		return "It is taken up when the pause ends, or after: clawtriage resume"
	}
	return ""
}

func (f facts) whoIsAtWork() string {
	if claim := f.liveClaim(); claim != nil {
		return claim.Error()
	}
	return f.updater.Reason
}
