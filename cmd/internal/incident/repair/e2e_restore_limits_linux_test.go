package repair_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const enableLink = ".config/systemd/user/default.target.wants/openclaw-gateway.service"

func stored(w *e2etest.World, folder string) []string {
	return e2etest.Must(filepath.Glob(w.Own("snapshots/*", folder, "*.json")))
}

// wantUntouched requires that no restore was made, and no command changed anything.
func wantUntouched(w *e2etest.World) {
	w.T.Helper()
	if w.WantChanges(); len(stored(w, "restores")) > 0 {
		w.T.Fatalf("something was restored\n%s", w.Run("status"))
	}
}

func wantVersion(w *e2etest.World, version string) {
	w.T.Helper()
	e2etest.WantText(w.T, e2etest.Read(w.Pkg("package.json")), version)
}

// failUpdate does damage, and reports it as the updater would.
func failUpdate(w *e2etest.World, damage func(*e2etest.World)) {
	breakAndRestart(w, damage)
	failUnhealthy(w)
}

// advice is what the last attempt at an incident recorded for the user.
func advice(w *e2etest.World, id incident.ID) string {
	inc := e2etest.Must(incident.Open(e2etest.Must(home.Open(w.Env))).Get(string(id)))
	return strings.Join(inc.LastAttempt().Advice, "\n")
}

func stopGateway(w *e2etest.World) {
	e2etest.Write(w.Fake("gateway"), "")
	e2etest.Write(w.Fake("service"), "inactive")
}

func TestWhatIsNotKnownToWorkReplacesNoSnapshot(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	good := stored(w, "manifests")[0]
	wantOnlyGood := func(when string) {
		t.Helper()
		if w.Run("once", "--restore"); len(stored(w, "manifests")) != 1 || !e2etest.Exists(good) {
			t.Fatalf("a snapshot was taken when %s", when)
		}
	}
	w.AddToConfig(fake.BadKey)
	wantOnlyGood("the running Gateway had yet to read a bad config")
	w.DropFromConfig(fake.BadKey)
	w.Install(nextVersion)
	wantOnlyGood("the running Gateway was the version before")
	w.StartGateway()
	w.Configure(map[string]any{"restore.settleSec": 600})
	wantOnlyGood("the new version had only just started")
	wantUntouched(w)
}

// Invariant 6.
func TestWhatTheUserMeantIsNotUndone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		act  func(*e2etest.World)
		says string // in the alert, where the intent is unclear
	}{
		"an upgrade and an edit that work": {act: func(w *e2etest.World) {
			failUpdate(w, func(w *e2etest.World) { w.Install(nextVersion); w.DropFromConfig(tokenLine) })
		}},
		"a stop": {act: func(w *e2etest.World) {
			installCrashing(w)
			stopGateway(w)
			openclawtest.WriteBoot(w.T, w.State(), openclawtest.Boot{Outcome: "clean_stop"})
		}},
		"gateway uninstall": {func(w *e2etest.World) {
			stopGateway(w)
			e2etest.Must(0, os.RemoveAll(w.Home(".config/systemd")))
		}, "its service seems to have been uninstalled"},
		"npm uninstall": {func(w *e2etest.World) {
			w.Uninstall("openclaw")
			breakAndRestart(w, func(w *e2etest.World) { e2etest.Must(0, os.RemoveAll(w.Pkg())) })
		}, "OpenClaw seems to have been uninstalled"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := withSnapshot(t, "restore.state")
			tc.act(w)
			said := w.Run("once", "--restore") + w.Run("once", "--restore") // an outage takes two probes
			wantUntouched(w)
			e2etest.WantText(t, said, tc.says)
		})
	}
}

// Invariants 7 and 9.
func TestTheStateGoesBackOnlyWithConsentAndAnUndoStands(t *testing.T) {
	t.Parallel()
	w, bot, secret := withSnapshot(t), notifytest.NewTelegram(t), rand.Text()
	e2etest.Write(w.State("credentials/provider.json"), secret)
	w.AddToConfig("  env: { PROVIDER_API_KEY: \"" + secret + "\" },\n")
	w.Run("once", "--restore")
	settings := map[string]any{"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL}}
	w.Configure(settings)

	failUpdate(w, func(w *e2etest.World) {
		migrateAndCrash(w)
		// It can read what it migrated, so a restart spends the attempt.
		e2etest.Write(w.Pkg("package.json"), strings.Replace(e2etest.Read(w.Pkg("package.json")), `"state":18`, `"state":19`, 1))
		e2etest.Write(w.Config(), fake.GoodConfig)
	})
	said := w.Run("once", "--restore")
	w.Want(incident.Unrepaired, 1, "restore.state is off", "what OpenClaw stored since", " --state")
	if wantVersion(w, nextVersion); notes(w) != "before,after" {
		t.Fatalf("without consent, the notes are %q", notes(w))
	}

	settings["restore.state"] = true
	w.Configure(settings)
	said += w.Run("once", "--restore")
	inc := w.Want(incident.Repaired, 2, "went back from "+nextVersion)
	if inc.Update != incident.Incomplete || notes(w) != "before" {
		t.Fatalf("the update is %q, and the notes %q", inc.Update, notes(w))
	}
	alerts := strings.Join(bot.Texts(), "\n") + advice(w, inc.ID)
	e2etest.WantText(t, alerts, " --state", "set-aside", "restore --undo")
	if told := said + alerts + e2etest.Read(inc.PromptPath) + w.Run("show", string(inc.ID)); strings.Contains(told, secret) {
		t.Fatalf("a secret of the snapshot is in:\n%s", told)
	}

	e2etest.WantText(t, w.Run("restore", "--undo", "--yes"), "failing checks: gateway")
	failUnhealthy(w)
	w.Run("once", "--restore")
	e2etest.WantText(t, w.Newest().Reason, "you undid the last restore")
	if wantVersion(w, nextVersion); notes(w) != "before,after" {
		t.Fatalf("after the undo, the notes are %q", notes(w))
	}
}

func TestStateThatANewerVersionServedStays(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	w.Configure(map[string]any{"restore.state": true})
	w.Install(nextVersion)
	w.StartGateway()
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-30 * time.Minute)})
	w.Run("once", "--restore")
	failUpdate(w, migrateAndCrash)
	w.Run("once", "--restore")
	w.Want(incident.HandedOff, 0, "a newer version has been serving", " --state")
	wantVersion(w, nextVersion)
}

func TestSuccessfulRepairsLockOutNoOther(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := withSnapshot(t)
	w.AddToConfig("  update: { auto: { enabled: true } },\n")
	for range 4 {
		failUpdate(w, installCrashing)
		w.Run("once", "--restore")
	}
	e2etest.WantText(t, advice(w, w.Incidents()[1].ID), "update.auto.enabled false", nextVersion+" has now been rolled back 3 times")
	w.Want(incident.Repaired, 1, "went back from "+nextVersion)
}

func TestOpenClawsOwnCopiesServeWithNoSnapshot(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	e2etest.Must(0, os.Rename(w.Pkg(), w.Pkg("../.openclaw.package-backup-1")))
	e2etest.Write(w.Config()+".last-good", fake.GoodConfig)
	failUpdate(w, func(w *e2etest.World) { installCrashing(w); w.AddToConfig(fake.BadKey) })
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "took out badOption", "went back from "+nextVersion, "OpenClaw's own copies")
}

func TestAConfigThatDoctorEmptiedIsNeverStarted(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(w.Fake("doctor-empties"), "")
	outdateConfig(w)
	good := e2etest.Read(w.Config())
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "doctor --fix --non-interactive dropped much of the config", "went back from "+nextVersion)
	w.WantChanges("systemctl stop", "openclaw doctor --fix", "systemctl stop", "systemctl start")
	e2etest.WantText(t, e2etest.Read(w.Config()), good)
}

func TestAGuessThatDoesNotHelpIsUndone(t *testing.T) {
	t.Parallel()
	const edit = "  meant: true,\n"
	for name, version := range map[string]string{"the version": nextVersion, "the config and the plugins": fake.Installed} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "the version")
			t.Parallel()
			w := withSnapshot(t)
			failUpdate(w, func(w *e2etest.World) {
				w.Install(version)
				w.AddToConfig(edit)
				e2etest.Write(w.State("extensions/weather/index.js"), edit)
				e2etest.Write(w.State("extensions/new/index.js"), edit)
				e2etest.Write(w.Fake("cannot-start"), "")
			})
			config := e2etest.Read(w.Config())
			w.Run("once", "--restore")
			w.Want(incident.Unrepaired, 1, "undid the restore")
			wantVersion(w, version)
			e2etest.WantText(t, e2etest.Read(w.Config())+e2etest.Read(w.State("extensions/weather/index.js")), config+edit)
		})
	}
}

func TestTheUsersCommandsStopAndStartTheGateway(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Must(0, os.RemoveAll(w.Home(".config/systemd")))
	w.Uninstall("systemctl")
	w.StandIn("supervisor", `echo "$*" >>"$F/told"; if [ "$1" = start ]; then printf `+fake.Installed+`; fi >"$F/gateway"`)
	w.Configure(map[string]any{
		"restore.settleSec": 0,
		"gateway.start":     []string{"supervisor", "start", "$my claw"}, "gateway.stop": []string{"supervisor", "stop"},
	})
	w.Run("once", "--restore")
	failUpdate(w, breakages["chunk missing"].damage)
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "1 file of the package")
	if told := e2etest.Read(w.Fake("told")); told != "stop\nstart $my claw\n" {
		t.Errorf("the supervisor was told %q", told)
	}
}

func TestAPauseAndNoRestartHoldARestoreBack(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := withSnapshot(t)
	w.Run("pause")
	failUpdate(w, installCrashing)
	w.Run("once", "--restore", "--repair")
	w.Want(incident.HandedOff, 0, "paused until")
	w.Run("resume")
	w.Run("once", "--restore", "--no-restart")
	wantUntouched(w)

	w.Run("once", "--restore", "--repair")
	w.Want(incident.Repaired, 1, "went back from "+nextVersion)
	w.WantLaunches(0)
}

func TestAnAgentFollowsARestoreThatCannotHelp(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once", "--restore", "--repair")
	w.Want(incident.Repaired, 1)
	w.WantChanges("openclaw doctor --fix")
	w.WantLaunches(1)
}
