package repair

import (
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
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
	return func(f *facts) {
		f.found.Diff.Changes = append(f.found.Diff.Changes, snapshot.WholeChange(item, fault))
	}
}

func shows(id cause.ID) given { return func(f *facts) { f.shown.Cause = id } }

// crashedOf is a Gateway that died with another status than a bad config's, as the quick checks show it.
func crashedOf(id cause.ID) given {
	return all(quickly, func(f *facts) { f.found.Crash.InCode, f.inc.Diagnosis.Cause = true, id })
}

// after is in an attempt whose plans have not helped.
func after(plans ...remedy.Plan) given {
	return func(f *facts) {
		if !f.inAttempt {
			attempting(f)
		}
		for _, plan := range plans {
			done := snapshot.Restore{ID: "last", Step: snapshot.Done, Plan: plan.What, Guess: plan.Guess, Start: true}
			if command, ok := strings.CutPrefix(plan.What, "run "); ok {
				done.Command = command
			}
			if plan.What != fixStart.What {
				done.Moves = []snapshot.Move{{}}
			}
			if f.found.Diff != nil {
				done.Snapshot = f.found.Diff.Snapshot.ID
			}
			f.found.Steps = append(f.found.Steps, done)
		}
	}
}

func fixing(plan remedy.Plan) step { return step{action: apply, plan: plan} }

func guessing(plan remedy.Plan) remedy.Plan { plan.Guess = snapshot.Outage; return plan }

func endedAs(why reason) step { return do(endAttempt).because(why) }

var (
	// down is a Gateway that is down, seen by once --restore, and an installation that is as in its snapshot.
	down = all(gatewayDown, func(f *facts) {
		f.options = Options{Restore: true}
		f.found.Diff = &snapshot.Difference{Installed: "2026.9.6", Snapshot: snapshot.Snapshot{
			ID: "5a5a", Version: "2026.9.6", Taken: f.now.Add(-time.Hour), Items: []snapshot.Item{{Kind: snapshot.Package}},
		}}
	})
	fileGone  = all(down, differs(snapshot.Package, snapshot.Damaged))
	configBad = all(down, failing(check.Doctor, check.Gateway), shows(cause.InvalidConfig), configEdit, func(f *facts) {
		f.found.Config = remedy.Config{Parses: true, Verdict: mend.Verdict{Fault: "line 1", Mend: aMend}}
	})
	outdated   = all(configBad, func(f *facts) { f.found.Config.Outdated, f.found.Config.Mend = true, mend.Mend{} })
	aMend      = mend.Mend{Drafts: []mend.Draft{{}}, Edits: []string{"line 1"}}
	keyEdit    = all(configEdit, func(f *facts) { f.found.Config.Guesses = []mend.Guess{{Key: []string{"a", "b"}, Mend: aMend}} })
	pluginBad  = all(down, func(f *facts) { f.found.Crash.Plugins = []string{"weather"} })
	configEdit = differs(snapshot.ConfigFile, snapshot.Edited)
	pluginEdit = differs(snapshot.Plugin, snapshot.Edited)
	newRelease = all(down, differs(snapshot.Package, snapshot.Replaced), func(f *facts) {
		f.found.Diff.Installed, f.found.Diff.OtherBuild = "2026.9.7", true
	})
	migrated   = all(newRelease, differs(snapshot.Database, snapshot.Migrated), after(fixStart))
	dataBroken = all(down, differs(snapshot.Database, snapshot.Damaged))

	consenting given = func(f *facts) { f.config.Restore.State = true }
	quickly    given = func(f *facts) { f.inc.Report.Quick = true }
	withRepair given = func(f *facts) { f.options.Repair = true }
	noRestart  given = func(f *facts) { f.options.NoRestart = true }

	fixFiles, fixStart   = remedy.Plan{What: "put back damaged files and the service"}, remedy.Restart
	fixDoctor, fixConfig = remedy.Doctor(""), remedy.Plan{What: "mend line 1"}
	fixPlugin            = remedy.Plan{What: "put back the plugin weather"}
	fixPluginOff         = guessing(remedy.Plan{What: "run openclaw plugins disable -- weather"})
	fixVersion, fixUndo  = guessing(remedy.Plan{What: "go back a version"}), remedy.Plan{What: "undo step last"}
)

// The policy of --restore: when it holds back, and then the order of a repair.
var restorePolicy = []row{
	{"an edit or an upgrade works", all(newRelease, configEdit, healthy), do(resolve)},
	{"a check is only unknown", all(fileGone, report(check.Unknown, check.Doctor)), handedOffAs(noKnownFault)},
	{"the user paused us", all(fileGone, func(f *facts) { f.pausedUntil = f.now.Add(time.Hour) }), handedOffAs(paused)},
	{"OpenClaw was uninstalled", all(fileGone, func(f *facts) { f.uninstalled = true }), handedOffAs(looksUninstalled)},
	{"its service was uninstalled", all(down, differs(snapshot.Definition, snapshot.Missing),
		func(f *facts) { f.found.ServiceRemoved = true }), handedOffAs(serviceLooksRemoved)},
	{"the user undid the last restore", all(fileGone, func(f *facts) { f.restoreUndone = true }), handedOffAs(undoneByUser)},
	{"the Gateway was stopped on purpose", all(newRelease, func(f *facts) { f.gateway.staysStopped = true }),
		handedOffAs(cannotRestart)},
	{"the Gateway serves, with --no-restart", all(fileGone, failing(check.CLI), noRestart,
		func(f *facts) { f.gateway.answers = true }), handedOffAs(cannotStop)},
	{"a release keeps coming back", all(newRelease, agentsSpent, after(fixStart)), fixing(fixVersion)},
	{"a step fits, whoever the cause was for", all(fileGone, func(f *facts) { f.inc.Diagnosis.Who = cause.Person }),
		fixing(fixFiles)},

	// 1. Files of the same version, and the service.
	{"a file is damaged", all(fileGone, configEdit, attempting), fixing(fixFiles)},
	{"the unit is gone", all(down, differs(snapshot.Definition, snapshot.Missing), attempting), fixing(fixFiles)},
	{"the unit names a Node that is gone", all(down, differs(snapshot.Definition, snapshot.Stale), attempting), fixing(fixFiles)},
	{"the package is gone, and had migrated the state", all(fileGone, failing(check.CLI), attempting,
		differs(snapshot.Database, snapshot.Migrated), func(f *facts) { f.found.Diff.Installed = "" }), endedAs(reason(remedy.StateNeedsConsent))},

	// 2. A start.
	{"no file is damaged", all(newRelease, configEdit, attempting), fixing(fixStart)},
	{"the code cannot read the state", all(down, attempting, func(f *facts) { f.found.Diff.TooOld = true }),
		endedAs(nothingToPutBack)},

	// 3. The config.
	{"an edit made the config invalid", all(configBad, quickly, attempting), fixing(fixConfig)},
	{"it did, under a Gateway that serves", all(configBad, failing(check.Doctor), func(f *facts) { f.found.Serves = true }),
		handedOffAs(configNotMended)},
	{"the edit may be a tightening", all(configBad, withRepair, func(f *facts) {
		f.found.Config.Guarded, f.found.Config.Mend, f.found.Config.Outdated = "dmPolicy", mend.Mend{}, true
	}), handedOffAs(settingGuarded)},
	{"there is no mend for a typo", all(configBad, func(f *facts) { f.found.Config.Mend = mend.Mend{} }), handedOffAs(configNotMended)},
	{"a version outdated the config", all(outdated, attempting), fixing(fixDoctor)},
	{"it did, and there is a typo too", all(configBad, attempting, func(f *facts) { f.found.Config.Outdated = true }), fixing(fixConfig)},
	{"it did, and the config does not parse", all(outdated, func(f *facts) { f.found.Config.Parses = false }), handedOffAs(configNotMended)},
	{"Doctor did not mend it", all(configBad, after(fixDoctor)), fixing(fixConfig)},
	{"Doctor may have mended it", all(down, configEdit, quickly, after(fixStart, fixDoctor)), do(checkFully)},
	{"Doctor emptied it", all(configBad, after(fixDoctor), func(f *facts) { f.found.Steps[0].Step = snapshot.Failed }), fixing(fixConfig)},
	{"the CLI does not load for Doctor", all(outdated, failing(check.CLI, check.Doctor), attempting), endedAs(configNotMended)},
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
		func(f *facts) { f.found.Crash.InCode = false }), do(checkFully)},
	{"it crashed after it migrated the state", all(migrated, consenting, crashedOf(cause.BadRelease)), do(checkFully)},
	{"its CLI does not load", all(newRelease, failing(check.CLI), attempting), fixing(remedy.Plan{What: fixVersion.What})},
	{"the old one does not start either", all(down, after(fixStart, fixVersion)), fixing(fixUndo)},
	{"the port is taken", all(newRelease, shows(cause.PortInUse), after(fixStart)), endedAs(machineAtFault)},
	{"another profile needs the new one", all(newRelease, after(fixStart), func(f *facts) { f.found.Diff.Shared = "work" }),
		endedAs(packageShared)},
	{"the snapshot lacks the code", all(newRelease, after(fixStart), func(f *facts) { f.found.Diff.Snapshot.Items = nil }),
		endedAs(codeNotKept)},

	// 6. The state.
	{"the release migrated the state", migrated, endedAs(reason(remedy.StateNeedsConsent))},
	{"it did, and there is consent", all(migrated, consenting), fixing(fixVersion)},
	{"the snapshot is two days old", all(migrated, consenting, func(f *facts) { f.now = f.now.Add(47 * time.Hour) }),
		endedAs(reason(remedy.StateTooOld))},
	{"the release has been serving", all(migrated, consenting, func(f *facts) { f.found.NewerServed = true }), endedAs(reason(remedy.StateWasUsed))},
	{"only OpenClaw's copies exist", all(migrated, consenting, func(f *facts) { f.found.Diff.Snapshot.ID = "" }),
		endedAs(reason(remedy.StateNotKept))},
	{"a database is damaged", dataBroken, handedOffAs(reason(remedy.StateNeedsConsent))},
	{"it is, and there is consent", all(dataBroken, consenting, attempting), fixing(remedy.Plan{What: "put back damaged databases"})},

	// Whatever else differs, one guess at a time.
	{"a plugin and the config changed", all(down, pluginEdit, configEdit, after(fixStart)),
		fixing(guessing(fixPlugin))},
	{"only the config did, and it lints clean", all(down, keyEdit, after(fixStart)),
		fixing(guessing(remedy.Plan{What: "reverse the edit of a.b"}))},
	{"that edit has served", all(down, keyEdit, after(fixStart), func(f *facts) {
		f.found.Config.Written, f.found.Served = f.now.Add(-time.Hour), f.now
	}), endedAs(nothingToPutBack)},
	{"it has, and the Gateway's error names it", all(down, keyEdit, after(fixStart), func(f *facts) {
		f.found.Config.Written, f.found.Served, f.found.Crash.Text = f.now.Add(-time.Hour), f.now, "Error: set a.b"
	}), fixing(guessing(remedy.Plan{What: "reverse the edit of a.b"}))},
	{"a newer version has served", all(newRelease, after(fixStart), func(f *facts) {
		f.found.Diff.InstalledAt, f.found.Served = f.now.Add(-time.Hour), f.now
	}), endedAs(nothingToPutBack)},
	{"a guess did not help", all(down, configEdit, after(fixStart, guessing(remedy.Plan{What: "put back the service's definition"}))), fixing(fixUndo)},
	{"our stop left the Gateway down", all(configBad, after(fixDoctor, fixConfig), func(f *facts) { f.gateway.leftStopped, f.found.Steps[1].Outcome = true, snapshot.Held }),
		fixing(fixStart)},

	// 7. An agent.
	{"nothing is left", all(down, after(fixStart)), endedAs(nothingToPutBack)},
	{"nothing is left, with --repair", all(configBad, after(fixDoctor, fixConfig), withRepair),
		do(runAgent)},
	{"a step is left, with --repair", all(configBad, after(fixDoctor), withRepair), fixing(fixConfig)},
	{"the state awaits consent, with --repair", all(migrated, withRepair), endedAs(reason(remedy.StateNeedsConsent))},
}
