package repair

import (
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// MaxStateAge is the oldest state that goes back unattended.
const MaxStateAge = 48 * time.Hour

// A fix is one step of --restore: offline, with no model, and losing nothing.
type fix struct {
	kind   fixKind
	plugin string // for putBackPlugin and disablePlugin
	// guess marks a fix that no evidence points to. It is undone if the Gateway still fails.
	guess bool
}

type fixKind string

// The fixes, in the order of what they cost.
const (
	noFix           fixKind = ""
	putBackFiles    fixKind = "put back damaged files and the service"
	startGateway    fixKind = "start the Gateway"
	measureAll      fixKind = "run the slow checks"
	runDoctor       fixKind = "run doctor --fix"
	putBackConfig   fixKind = "put back the config"
	putBackPlugin   fixKind = "put back a plugin"
	disablePlugin   fixKind = "disable a plugin"
	putBackService  fixKind = "put back the service's definition"
	goBack          fixKind = "go back a version"
	putBackDatabase fixKind = "put back damaged databases"
	goBackWithState fixKind = "go back with the state"
	undoGuess       fixKind = "undo what did not help"
)

// changes lists what a fix reverses. It is empty for one that restores nothing.
func (x fix) changes(f facts) []snapshot.Change {
	d := f.diff
	switch x.kind {
	case putBackFiles:
		var service []snapshot.Change
		if f.isDown() && !f.serviceRemoved {
			service = d.ServiceDamage()
		}
		if d.Installed == "" && len(d.UnreadableState()) > 0 {
			return service // the package that is gone has migrated the state
		}
		return append(d.PackageDamage(), service...)
	case putBackConfig:
		return d.Config()
	case putBackPlugin:
		return d.Plugins(x.plugin)
	case putBackService:
		return d.ServiceEdits()
	case goBack:
		return d.Version()
	case putBackDatabase:
		return append(d.BrokenDatabases(), d.PackageDamage()...)
	case goBackWithState:
		return slices.Concat(d.UnreadableState(), d.Version(), d.PackageDamage())
	}
	return nil
}

// mayFix reports that --restore is on, and that an attempt runs or may begin.
func (f facts) mayFix() bool {
	mayBegin := f.attempt == noAttempt && f.claim == granted && whyForbidden(f) == none
	return f.options.Restore && (mayBegin || f.attempt == attemptRunning)
}

func (f facts) isDown() bool { return f.fails(check.Gateway) || f.fails(check.RPC) }

// isDegraded reports that nothing fails but a channel.
func (f facts) isDegraded() bool {
	return f.fails(check.Channels) && len(f.inc.Report.With(check.Fail)) == 1
}

// guessFailed reports that what a guess was meant to mend still fails.
func (f facts) guessFailed() bool { return f.guessed.guess && (f.isDown() || f.isDegraded()) }

// isBroken reports a fault that keeps OpenClaw from working, as opposed to one that only a check minds.
func (f facts) isBroken() bool { return f.isDown() || f.fails(check.CLI) }

func (f facts) mayStart() bool { return whyNoRestart(f) == none }

func (f facts) hasTried(x fix) bool {
	return slices.ContainsFunc(f.fixes, func(old fix) bool { return old.kind == x.kind && old.plugin == x.plugin })
}

// nextFix is the policy of --restore: the step that loses least, of those that can help and have not been tried.
func nextFix(f facts) fix {
	if f.diff == nil || whyNoRestore(f) != none {
		return fix{}
	}
	if f.inc.Report.Status() != check.Fail && !f.configEmptied {
		return fix{}
	}
	// A guess at this version is undone before the next. Going back may need more steps, so that is undone last.
	wentBack := f.guessed.kind == goBack || f.guessed.kind == goBackWithState
	if f.guessFailed() && !wentBack && len(f.namedPlugins) == 0 {
		return fix{kind: undoGuess}
	}
	for _, x := range slices.Concat(knownFixes(f), versionFixes(f), guesses(f), channelGuesses(f)) {
		restoresNothing := x.kind == startGateway || x.kind == measureAll || x.kind == runDoctor || x.kind == disablePlugin
		if x.kind == measureAll || (!f.hasTried(x) && (restoresNothing || len(x.changes(f)) > 0)) {
			return x
		}
	}
	switch {
	case f.inc.Report.Quick:
		return fix{kind: measureAll}
	case f.guessFailed():
		return fix{kind: undoGuess}
	}
	return fix{}
}

// knownFixes are steps 1 to 4 of a repair, for faults that the evidence shows.
func knownFixes(f facts) (fixes []fix) {
	d := f.diff
	add := func(helps bool, x fix) {
		if helps {
			fixes = append(fixes, x)
		}
	}
	cliLoads := !f.fails(check.CLI) && len(d.PackageDamage()) == 0
	stateReads := !d.TooOld && !slices.ContainsFunc(d.BrokenDatabases(), isDamaged)
	// The snapshot's own config passed the checks on this very build.
	configMayFail := d.OtherBuild || d.Snapshot.ID == "" || len(d.Config()) > 0
	configFails := (configMayFail && f.fails(check.Doctor)) || f.configEmptied
	// Each start that fails counts towards the Gateway's crash-loop breaker, so Doctor is asked first.
	configSuspected := f.inc.Report.Quick && len(d.Config()) > 0 && f.inc.Diagnosis.Cause == cause.InvalidConfig
	startMayHelp := cliLoads && stateReads && !configFails && !configSuspected && !f.configUnreadable && len(f.namedPlugins) == 0
	staysUnreadable := f.configUnreadable && f.inc.Diagnosis.Cause == cause.InvalidConfig && f.hasTried(fix{kind: runDoctor})
	needsMigration := f.isDown() && (f.inc.Diagnosis.Cause == cause.StateMigration || f.crashCause == cause.StateMigration)

	add(f.isBroken(), fix{kind: putBackFiles})
	add(f.isDown() && f.mayStart() && startMayHelp, fix{kind: startGateway})
	add(staysUnreadable, fix{kind: putBackConfig})
	add(f.inc.Report.Quick && configMayFail && !f.lintCanWait(), fix{kind: measureAll})
	add((configFails || needsMigration) && cliLoads && stateReads && f.useRemedies, fix{kind: runDoctor})
	add(f.configEmptied || (configFails && f.shown.Cause == cause.InvalidConfig), fix{kind: putBackConfig})
	for _, id := range f.namedPlugins {
		add(f.isDown() || f.fails(check.Plugins), fix{kind: putBackPlugin, plugin: id})
		// A plugin that only reports an error is the owner's to turn off.
		add(f.isDown() && cliLoads && stateReads && !configFails, fix{kind: disablePlugin, plugin: id, guess: true})
	}
	return fixes
}

// lintCanWait reports a crash that is put down to the release or a plugin, and that nothing has been done about.
// Doctor's lint takes as long as a start, and is not needed to mend that. It still comes before the state goes back.
func (f facts) lintCanWait() bool {
	hasChanged := slices.ContainsFunc(f.fixes, func(x fix) bool { return x.kind != startGateway })
	isRelease := f.inc.Diagnosis.Cause == cause.BadRelease && f.diff.OtherBuild
	return f.crashed && !hasChanged && !f.needsState() && (isRelease || len(f.namedPlugins) > 0)
}

func isDamaged(c snapshot.Change) bool { return c.Fault == snapshot.Damaged }

// versionFixes are steps 5 and 6.
func versionFixes(f facts) (fixes []fix) {
	d := f.diff
	if !f.isBroken() || f.hostAtFault() {
		return nil
	}
	// If the CLI loads, only the Gateway can show whether the version was at fault.
	guess := !f.fails(check.CLI)
	mayGoBack := d.Shared == "" && (f.mayStart() || !guess)
	if mayGoBack && len(d.UnreadableState()) == 0 {
		fixes = append(fixes, fix{kind: goBack, guess: guess})
	}
	if f.needsState() && whyStateStays(f) == none {
		fixes = append(fixes, fix{kind: putBackDatabase})
		if mayGoBack && len(d.UnreadableState()) > 0 {
			fixes = append(fixes, fix{kind: goBackWithState, guess: guess && !d.TooOld})
		}
	}
	return fixes
}

// guesses reverse, one at a time, whatever else differs on the snapshot's own build.
func guesses(f facts) (fixes []fix) {
	d := f.diff
	if !f.isDown() || !f.mayStart() || f.hostAtFault() || d.OtherBuild || d.TooOld || f.needsState() {
		return nil
	}
	for _, c := range d.Plugins() {
		fixes = append(fixes, fix{kind: putBackPlugin, plugin: c.Item.Plugin, guess: true})
	}
	for _, id := range d.NewPlugins {
		if !f.fails(check.CLI) && !f.fails(check.Doctor) {
			fixes = append(fixes, fix{kind: disablePlugin, plugin: id, guess: true})
		}
	}
	return append(fixes, fix{kind: putBackService, guess: true}, fix{kind: putBackConfig, guess: true})
}

// channelGuesses reverse the change of code or config with which a channel began to fail.
func channelGuesses(f facts) (fixes []fix) {
	d := f.diff
	if !f.isDegraded() || f.channelsWorked || !f.mayStart() || d.Snapshot.ID == "" {
		return nil
	}
	for _, c := range d.Plugins() {
		fixes = append(fixes, fix{kind: putBackPlugin, plugin: c.Item.Plugin, guess: true})
	}
	fixes = append(fixes, fix{kind: putBackConfig, guess: true})
	if d.Shared == "" && len(d.UnreadableState()) == 0 {
		fixes = append(fixes, fix{kind: goBack, guess: true})
	}
	return fixes
}

// hostAtFault reports a fault of the machine, which no older copy would mend.
func (f facts) hostAtFault() bool { return f.hostFault() != "" }

func (f facts) hostFault() cause.ID {
	for _, id := range []cause.ID{f.shown.Cause, f.crashCause} {
		if id == cause.PortInUse || id == cause.DiskFull {
			return id
		}
	}
	return ""
}

// needsState reports that the snapshot could help only by setting stored data aside.
func (f facts) needsState() bool {
	if f.diff == nil || !f.isBroken() {
		return false
	}
	d := f.diff
	codeCanFollow := !d.OtherBuild || len(d.Version()) > 0
	return len(d.BrokenDatabases()) > 0 || (len(d.UnreadableState()) > 0 && codeCanFollow)
}

// whyStateStays says why stored data may not go back unattended.
func whyStateStays(f facts) reason {
	switch {
	case f.diff.Snapshot.ID == "":
		return stateNotKept
	case !f.stateConsent:
		return stateNeedsConsent
	case f.now.Sub(f.diff.Snapshot.Taken).Abs() >= MaxStateAge:
		return stateTooOld
	case f.newerServed:
		return stateWasUsed
	}
	return none
}

// whyNoRestore says what rules out every fix: the user may have meant what we would undo.
func whyNoRestore(f facts) reason {
	switch {
	case f.uninstalled:
		return looksUninstalled
	case f.serviceRemoved && f.onlyGatewayFails():
		return serviceLooksRemoved
	case f.restoreUndone:
		return undoneByUser
	case f.gateway.answers && !f.mayStart() && f.attempt == noAttempt:
		return cannotStop
	}
	return none
}

// whyLeftToUser says why no remedy or agent should follow the fixes, or stand in for them.
func whyLeftToUser(f facts) reason {
	switch why := whyNoRestore(f); {
	case f.isDegraded():
		return onlyChannelFails
	case f.diff == nil:
	case why != none && why != cannotStop:
		return why
	case f.needsState() && whyStateStays(f) != none:
		return whyStateStays(f)
	}
	return none
}

// whyNoFix says why --restore has nothing more to try.
func whyNoFix(f facts) reason {
	d := f.diff
	switch {
	case d == nil:
		return copiesUnreadable
	case whyNoRestore(f) != none:
		return whyNoRestore(f)
	case f.onlyGatewayFails() && !f.mayStart():
		return cannotRestart
	case f.hostAtFault():
		return machineAtFault
	case d.OtherBuild && d.Shared != "":
		return packageShared
	case f.isBroken() && d.Snapshot.CodeCommand() != "" && (d.OtherBuild || d.CodeUnwritable || f.fails(check.CLI)):
		return codeNotKept
	case f.copyError != "":
		return copiesUnreadable
	case d.Snapshot.ID == "":
		return noSnapshot
	}
	return nothingToPutBack
}

// gainedConsent reports an incident whose attempt ended for want of a consent that the user has since given.
func (f facts) gainedConsent() bool {
	last := f.inc.LastAttempt()
	return f.options.Restore && f.stateConsent && f.inc.State == incident.Unrepaired && last != nil && last.LackedConsent
}
