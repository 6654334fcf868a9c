package repair

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

func differs(kind snapshot.Kind, fault snapshot.Fault) given {
	item := snapshot.Item{Kind: kind}
	switch kind {
	case snapshot.Plugin:
		item.Plugin = "weather"
	case snapshot.Database:
		item.Database = statedb.StateDatabase
	}
	return func(f *facts) { f.diff.Changes = append(f.diff.Changes, snapshot.Change{Item: item, Fault: fault}) }
}

func shows(id cause.ID) given { return func(f *facts) { f.shown.Cause = id } }

// crashedOf is a Gateway that died with another status than a bad config's, as the quick checks show it.
func crashedOf(id cause.ID) given {
	return all(quickly, func(f *facts) { f.crashed, f.inc.Diagnosis.Cause = true, id })
}

// after is in an attempt whose fixes have not helped.
func after(fixes ...fix) given {
	return func(f *facts) {
		f.attempt, f.fixes = attemptRunning, append(f.fixes, fixes...)
		for _, x := range fixes {
			if x.guess {
				f.guessed = x
			}
		}
	}
}

func fixing(x fix) step { return step{action: runFix, fix: x} }

func endedAs(why reason) step { return do(endAttempt).because(why) }

var (
	// down is a Gateway that is down, seen by once --restore, and an installation that is as in its snapshot.
	down = all(gatewayDown, func(f *facts) {
		f.options = Options{Restore: true}
		f.diff = &snapshot.Difference{Installed: "2026.9.6", Snapshot: snapshot.Snapshot{
			ID: "5a5a", Version: "2026.9.6", Taken: f.now.Add(-time.Hour), Items: []snapshot.Item{{Kind: snapshot.Package}},
		}}
	})
	fileGone   = all(down, differs(snapshot.Package, snapshot.Damaged))
	configBad  = all(down, failing(check.Doctor, check.Gateway), shows(cause.InvalidConfig), configEdit)
	pluginBad  = all(down, func(f *facts) { f.namedPlugins = []string{"weather"} })
	configEdit = differs(snapshot.ConfigFile, snapshot.Edited)
	pluginEdit = differs(snapshot.Plugin, snapshot.Edited)
	newRelease = all(down, differs(snapshot.Package, snapshot.Replaced), func(f *facts) {
		f.diff.Installed, f.diff.OtherBuild = "2026.9.7", true
	})
	migrated   = all(newRelease, differs(snapshot.Database, snapshot.Migrated), after(fixStart))
	dataBroken = all(down, differs(snapshot.Database, snapshot.Damaged))

	consenting given = func(f *facts) { f.stateConsent = true }
	quickly    given = func(f *facts) { f.inc.Report.Quick = true }
	withRepair given = func(f *facts) { f.options.Repair = true }
	noRestart  given = func(f *facts) { f.options.NoRestart = true }

	fixFiles, fixStart   = fix{kind: putBackFiles}, fix{kind: startGateway}
	fixDoctor, fixConfig = fix{kind: runDoctor}, fix{kind: putBackConfig}
	fixPlugin            = fix{kind: putBackPlugin, plugin: "weather"}
	fixPluginOff         = fix{kind: disablePlugin, plugin: "weather", guess: true}
	fixVersion, fixUndo  = fix{kind: goBack, guess: true}, fix{kind: undoGuess}
)

// The policy of --restore: when it holds back, and then the order of a repair.
var restorePolicy = []row{
	{"an edit or an upgrade works", all(newRelease, configEdit, healthy), do(resolve)},
	{"a check is only unknown", all(fileGone, report(check.Unknown, check.Doctor)), handedOffAs(noKnownFault)},
	{"the user paused us", all(fileGone, func(f *facts) { f.pausedUntil = f.now.Add(time.Hour) }), handedOffAs(paused)},
	{"OpenClaw was uninstalled", all(fileGone, func(f *facts) { f.uninstalled = true }), handedOffAs(looksUninstalled)},
	{"its service was uninstalled", all(down, differs(snapshot.Definition, snapshot.Missing),
		func(f *facts) { f.serviceRemoved = true }), handedOffAs(serviceLooksRemoved)},
	{"the user undid the last restore", all(fileGone, func(f *facts) { f.restoreUndone = true }), handedOffAs(undoneByUser)},
	{"the Gateway was stopped on purpose", all(newRelease, func(f *facts) { f.gateway.staysStopped = true }),
		handedOffAs(cannotRestart)},
	{"the Gateway serves, with --no-restart", all(fileGone, failing(check.CLI), noRestart,
		func(f *facts) { f.gateway.answers = true }), handedOffAs(cannotStop)},
	{"a release keeps coming back", all(newRelease, attemptedAgo(0), attemptedAgo(0), attemptedAgo(0)),
		handedOffAs(tooManyAttempts)},
	{"a step fits, whoever the cause was for", all(fileGone, func(f *facts) { f.inc.Diagnosis.Who = cause.Person }),
		do(reserve)},

	// 1. Files of the same version, and the service.
	{"a file is damaged", all(fileGone, configEdit, attempting), fixing(fixFiles)},
	{"the unit is gone", all(down, differs(snapshot.Definition, snapshot.Missing), attempting), fixing(fixFiles)},
	{"the unit names a Node that is gone", all(down, differs(snapshot.Definition, snapshot.Stale), attempting), fixing(fixFiles)},
	{"the package is gone, and had migrated the state", all(fileGone, failing(check.CLI), attempting,
		differs(snapshot.Database, snapshot.Migrated), func(f *facts) { f.diff.Installed = "" }), endedAs(stateNeedsConsent)},

	// 2. A start.
	{"no file is damaged", all(newRelease, configEdit, attempting), fixing(fixStart)},
	{"the code cannot read the state", all(down, attempting, func(f *facts) { f.diff.TooOld = true }),
		endedAs(nothingToPutBack)},

	// 3. The config.
	{"the Gateway refused an edited config", all(down, configEdit, attempting, func(f *facts) {
		f.inc.Report.Quick, f.inc.Diagnosis.Cause = true, cause.InvalidConfig
	}), do(checkFully)},
	{"the config is invalid", all(configBad, attempting), fixing(fixDoctor)},
	{"Doctor did not mend it", all(configBad, after(fixDoctor)), fixing(fixConfig)},
	{"Doctor may have mended it", all(down, configEdit, quickly, after(fixStart, fixDoctor)), do(checkFully)},
	{"Doctor left it unreadable", all(down, configEdit, quickly, after(fixDoctor),
		func(f *facts) { f.configUnreadable, f.inc.Diagnosis.Cause = true, cause.InvalidConfig }), fixing(fixConfig)},
	{"Doctor emptied it", all(configBad, healthy, after(fixDoctor), func(f *facts) { f.configEmptied = true }), fixing(fixConfig)},
	{"the CLI does not load for Doctor", all(configBad, failing(check.CLI, check.Doctor), attempting), fixing(fixConfig)},
	{"remedies are off", all(configBad, noRemedies, attempting), fixing(fixConfig)},

	// 4. A plugin.
	{"a changed plugin is named", all(pluginBad, pluginEdit, attempting), fixing(fixPlugin)},
	{"a new one crashed the Gateway", all(pluginBad, configEdit, crashedOf(cause.PluginFailure), attempting),
		fixing(fixPluginOff)},
	{"one is named, and the config may be at fault", all(pluginBad, configEdit, quickly, attempting), do(checkFully)},
	{"its files did not help", all(pluginBad, pluginEdit, after(fixPlugin)), fixing(fixPluginOff)},
	{"disabling it did not help", all(down, after(fixStart, fixPluginOff)), fixing(fixUndo)},

	// 5. The version.
	{"a new release does not start", all(newRelease, after(fixStart)), fixing(fixVersion)},
	{"it crashed", all(newRelease, crashedOf(cause.BadRelease), after(fixStart)), fixing(fixVersion)},
	{"it may only need Doctor", all(newRelease, crashedOf(cause.BadRelease), after(fixStart),
		func(f *facts) { f.crashed = false }), do(checkFully)},
	{"it crashed after it migrated the state", all(migrated, consenting, crashedOf(cause.BadRelease)), do(checkFully)},
	{"its CLI does not load", all(newRelease, failing(check.CLI), attempting), fixing(fix{kind: goBack})},
	{"the old one does not start either", all(down, after(fixStart, fixVersion)), fixing(fixUndo)},
	{"the port is taken", all(newRelease, shows(cause.PortInUse), after(fixStart)), endedAs(machineAtFault)},
	{"another profile needs the new one", all(newRelease, after(fixStart), func(f *facts) { f.diff.Shared = "work" }),
		endedAs(packageShared)},
	{"the snapshot lacks the code", all(newRelease, after(fixStart), func(f *facts) { f.diff.Snapshot.Items = nil }),
		endedAs(codeNotKept)},

	// 6. The state.
	{"the release migrated the state", migrated, endedAs(stateNeedsConsent)},
	{"it did, and there is consent", all(migrated, consenting), fixing(fix{kind: goBackWithState, guess: true})},
	{"the snapshot is two days old", all(migrated, consenting, func(f *facts) { f.now = f.now.Add(47 * time.Hour) }),
		endedAs(stateTooOld)},
	{"the release has been serving", all(migrated, consenting, func(f *facts) { f.newerServed = true }), endedAs(stateWasUsed)},
	{"only OpenClaw's copies exist", all(migrated, consenting, func(f *facts) { f.diff.Snapshot.ID = "" }),
		endedAs(stateNotKept)},
	{"a database is damaged", dataBroken, handedOffAs(stateNeedsConsent)},
	{"it is, and there is consent", all(dataBroken, consenting, attempting), fixing(fix{kind: putBackDatabase})},
	{"consent comes after the attempt", all(held, state(incident.Unrepaired), consenting,
		pastAttempt(incident.Attempt{LackedConsent: true}), func(f *facts) { f.options.Restore = true }),
		do(retry).because(consentGiven)},

	// Whatever else differs, one guess at a time.
	{"a plugin and the config changed", all(down, pluginEdit, configEdit, after(fixStart)),
		fixing(fix{kind: putBackPlugin, plugin: "weather", guess: true})},
	{"only the config did, and it lints clean", all(down, configEdit, after(fixStart)), fixing(fix{kind: putBackConfig, guess: true})},
	{"a guess did not help", all(down, configEdit, after(fixStart, fix{kind: putBackService, guess: true})), fixing(fixUndo)},
	{"our stop left the Gateway down", all(configBad, after(fixDoctor, fixConfig), func(f *facts) { f.leftStopped = true }),
		fixing(fixStart)},

	// 7. An agent.
	{"nothing is left", all(configBad, after(fixDoctor, fixConfig)), endedAs(nothingToPutBack)},
	{"nothing is left, with --repair", all(configBad, after(fixDoctor, fixConfig), tried(cause.DoctorFix), withRepair, agentFound),
		do(runAgent)},
	{"a step is left, with --repair", all(configBad, after(fixDoctor), withRepair, agentFound), fixing(fixConfig)},
	{"the state awaits consent, with --repair", all(migrated, withRepair, agentFound), endedAs(stateNeedsConsent)},
}
