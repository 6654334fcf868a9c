package repair

import (
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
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
	guessUndone       reason = "its attempt was interrupted, and a guess of that has been undone"

	blockedByClaim     reason = "a claim is in the way"
	updaterMayBeAtWork reason = "OpenClaw's own updater may be at work"
	checksPass         reason = "the checks pass"
	repairNotAsked     reason = "no repair was asked for; to make one, run"
	noKnownFault       reason = "no check is known to fail"
	recordLost         reason = "what was done about it before is not known, as a record was lost; allow an attempt with"
	attemptSpent       reason = "it has had its attempt; allow another with"
	declinedRepair     reason = "you declined the repair; to be asked again"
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
	looksUninstalled    reason = "OpenClaw seems to have been uninstalled; if you did not mean that, run"
	serviceLooksRemoved reason = "its service seems to have been uninstalled; if you did not mean that, run"
	undoneByUser        reason = "you undid the last restore; to restore again, run"
	cannotStop          reason = "a restore would have to restart the Gateway"
	machineAtFault      reason = "which no restore would mend"
	packageShared       reason = "the version cannot go back"
	codeNotKept         reason = "the snapshot could not hold the code"
	copiesUnreadable    reason = "no snapshot could be used"
	noSnapshot          reason = "there is no snapshot to restore; --repair would try an agent"
	nothingToPutBack    reason = "nothing else in the snapshot would help; --repair would try an agent"
	turnsFail           reason = "no step of ours is left that could mend that"
	databaseNotKept     reason = "a database is damaged, and there is no copy of it, so it was left as it is"
	stillEditing        reason = "waiting: the config was saved in the last minute"
	settingGuarded      reason = "the mistyped setting guards access or holds a credential, so only you can say what you meant"
	configNotMended     reason = "the config was left as it is"
	stateStays          reason = "the state would have to go back"

	restartForbidden reason = "--no-restart forbids that"
	notMeantToRun    reason = "it is not meant to run"
	noServiceManager reason = "it has no service manager: restart it the way you started it"
	stoppedOnPurpose reason = "its service was stopped on purpose"
)

// explain words a reason for the user.
func (h *repairRun) explain(why reason) string {
	switch why {
	case othersAtWork:
		return fmt.Sprintf("%s: %s", why, h.whoIsAtWork())
	case stoppedForOthers:
		return fmt.Sprintf("%s, as %s", why, h.whoIsAtWork())
	case newerFailure:
		return h.newest.Reason()
	case blockedByClaim:
		return fmt.Sprintf("%v; %s", h.blocker(), change.HowToLift(h.blocker().Claim))
	case updaterMayBeAtWork:
		return h.updater.Reason
	case checksPass:
		return h.inc.HealthSummary()
	case noKnownFault:
		return fmt.Sprintf("%s: %s", why, h.inc.Report.With(check.Unknown)[0].Detail)
	case attemptSpent, declinedRepair, recordLost:
		return fmt.Sprintf("%s: %s", why, h.View.In.Command("retry", string(h.inc.ID)))
	case repairNotAsked:
		return fmt.Sprintf("%s: %s", why, h.View.In.Command("repair", "--restore"))
	case looksUninstalled, serviceLooksRemoved, undoneByUser:
		return fmt.Sprintf("%s: %s", why, h.View.In.Command("restore"))
	case insideAgent:
		return fmt.Sprintf("%s (%s is set)", why, h.insideAgent)
	case updaterRefused:
		return h.inc.Failure.Refusal()
	case causeNeedsPerson:
		return fmt.Sprintf("%s %s", why, h.inc.Diagnosis.Cause)
	case tooManyAttempts:
		return fmt.Sprintf("agents have had %d attempts in 24 hours; for one more, run: %s",
			h.launches, h.View.In.Command("repair"))
	case checksNeedPerson:
		return fmt.Sprintf("the checks show %s, %s", h.shown.Cause, why)
	case paused:
		return fmt.Sprintf("%s until %s. %s", why, h.pausedUntil.Local().Format("2006-01-02 15:04"), h.nextStep(why))
	case onlyChannelFails:
		return fmt.Sprintf("%s, and %s", h.inc.Report.Of(check.Channels).Detail, why)
	case settingGuarded, configNotMended:
		return fmt.Sprintf("%s; %s. %s", h.found.Config.Fault, why, h.nextStep(why))
	case turnsFail:
		return fmt.Sprintf("%s; %s", h.inc.Report.Of(check.Turns).Detail, why)
	case databaseNotKept, codeNotKept:
		return fmt.Sprintf("%s. %s", why, h.nextStep(why))
	case machineAtFault:
		return fmt.Sprintf("the machine shows %s, %s", h.situation().HostFault(), why)
	case packageShared:
		return fmt.Sprintf("%s: %s", why, h.found.Diff.Shared)
	case copiesUnreadable:
		return string(why) + prefixed(": ", h.copyError)
	case stateStays:
		return fmt.Sprintf("%s, and %s", why, h.situation().WhyStateStays()) + prefixed(". ", h.nextStep(why))
	case cannotRestart, cannotStop:
		return fmt.Sprintf("%s, and %s", why, h.explain(whyNoRestart(h.facts)))
	case configNotCopied, notReserved:
		return fmt.Sprintf("%s: %s", why, h.fault)
	case noAgent:
		return h.fault
	case notMeantToRun:
		return h.gateway.expected.Why
	}
	return string(why)
}

// nextStep is the sentence with the one command that would move the incident on, or "" if there is none.
func (h *repairRun) nextStep(why reason) string {
	switch why {
	case stateStays:
		if h.found.Diff.Snapshot.ID != "" {
			return h.found.Diff.HowToTakeStateBack(h.View.In)
		}
	case settingGuarded, configNotMended:
		return "Correct it, and run: " + h.View.In.Command("repair", "--restore")
	case databaseNotKept:
		return "Stop the Gateway, and copy the file with its -wal and -shm. Then put back a backup, or try sqlite3's " +
			".recover on the copy. Moving the file aside lets OpenClaw start, without what it held."
	case codeNotKept:
		return "To get the code back: " + h.found.Diff.Snapshot.CodeCommand()
	case paused:
		return "It is taken up when the pause ends, or after: " + h.View.In.Command("resume")
	}
	return ""
}

func (f facts) whoIsAtWork() string {
	if claim := f.liveClaim(); claim != nil {
		return claim.Error()
	}
	return f.updater.Reason
}
