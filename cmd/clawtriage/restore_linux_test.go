package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// servingWorld has a Gateway under systemd, a notifier and no snapshot.
func servingWorld(t *testing.T) (*e2etest.World, *notifytest.Telegram) {
	w, bot := e2etest.New(t), notifytest.NewTelegram(t)
	w.Configure(map[string]any{
		"restore.settleSec": 0, "checks.outageSec": 0.001,
		"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL},
	})
	w.Service("active", fake.Installed)
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	return w, bot
}

func TestSnapshotsAreTakenListedCheckedAndRemoved(t *testing.T) {
	t.Parallel()
	w, _ := servingWorld(t)
	e2etest.WantText(t, w.Start("restore", "--yes").Wait(1), "there is no snapshot")
	e2etest.WantText(t, w.Run("status"), "No snapshot: ")
	e2etest.WantText(t, w.Run("snapshot"), "code, config, service, state")
	var list snapshotList
	w.Decode(&list, "snapshot", "list")
	id := string(list.Snapshots[0].ID)
	e2etest.WantText(t, w.Run("snapshot", "list"), id, fake.Installed, "until removed")
	e2etest.WantText(t, w.Run("status"), "Newest snapshot: "+id)
	for _, tree := range e2etest.Must(filepath.Glob(w.Own("snapshots/*/trees/*"))) {
		e2etest.Must(0, os.Truncate(tree, 3))
	}
	e2etest.WantText(t, w.Start("setup", "check").Wait(1), "snapshot "+id+" is damaged")
	e2etest.WantText(t, w.Run("snapshot", "remove", id[:5]), "Removed snapshot "+id)
	w.AddToConfig(fake.BadKey)
	e2etest.WantText(t, w.Start("snapshot").Wait(1), "the checks do not pass")
}

func TestRestoreByHandAsksAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w, _ := servingWorld(t)
	w.Run("snapshot")
	good, secret := e2etest.Read(w.Config()), rand.Text()
	w.AddToConfig(fake.BadKey + "  apiKey: \"" + secret + "\",\n")
	edited := e2etest.Read(w.Config())
	e2etest.WantText(t, w.Start("restore").Wait(1), "config: openclaw.json (changed)", "apiKey", "add --yes")
	if shown := w.Run("restore", "--dry-run") + w.Run("restore", "--dry-run", "--json"); strings.Contains(shown, secret) {
		t.Errorf("a secret is shown:\n%s", shown)
	}
	for _, answer := range []struct {
		keys, config string
		code         int
	}{{"\r", edited, 1}, {"y\r", good, 0}} {
		console := w.StartOnTerminal("restore")
		w.AwaitOutput(console.Process, "[y/N]")
		console.Press(answer.keys)
		if console.Wait(answer.code); e2etest.Read(w.Config()) != answer.config {
			t.Fatalf("after %q the config is:\n%s", answer.keys, e2etest.Read(w.Config()))
		}
	}
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{ID: "later", Status: "skipped", Reason: "dry-run"})
	e2etest.WantText(t, w.Run("restore", "--yes"), "Only the state differs. --state would put it back")
	e2etest.WantText(t, w.Run("restore", "--undo", "--yes"), "undid the restore of openclaw.json", "fail")
	if e2etest.Read(w.Config()) != edited {
		t.Error("the edits did not come back")
	}
	e2etest.WantText(t, w.Start("restore", "--only", "code", "--yes").Wait(1), "Nothing to put back")
}

func TestRepairByHandNeedsNoIncident(t *testing.T) {
	t.Parallel()
	w, _ := servingWorld(t)
	e2etest.WantText(t, w.Run("repair"), "Nothing to repair")
	w.Run("snapshot")
	w.Run("pause")
	e2etest.Must(0, os.Remove(w.Pkg(fake.CoreChunk)))
	e2etest.WantText(t, w.Run("repair"), "is repaired", "1 file of the package", "clawtriage restore --undo")
	e2etest.WantText(t, w.Run("show", string(w.Newest().ID)), "Restore ", "clawtriage restore --undo")

	w = e2etest.NewBroken(t, fake.Turn{Fix: true})
	e2etest.WantText(t, w.Start("repair", "--restore").Wait(1), "the config was left as it is")
	w.WantLaunches(0)
	var result repairResult
	if w.Decode(&result, "repair"); result.Incident.State != incident.Repaired {
		t.Errorf("the incident is %s", result.Incident.State)
	}
	w.WantLaunches(1)
}

func TestAPauseHoldsARestoreAndAlertsTellOfBoth(t *testing.T) {
	t.Parallel()
	w, bot := servingWorld(t)
	w.Run("once", "--restore")
	w.Start("pause", "soon").Wait(1)
	w.Run("pause", "2h")
	w.Install("2026.9.7")
	e2etest.Write(w.Pkg(fake.GatewayChunk), fake.Crash)
	w.StartGateway()
	w.Run("once", "--restore") // an outage takes two probes
	w.Run("once", "--restore")
	w.WantChanges()
	e2etest.WantText(t, w.Run("status"), "Paused until")
	e2etest.WantText(t, bot.Showing("paused").Text, "Next: It is taken up when the pause ends")
	w.Run("resume")
	e2etest.WantText(t, w.Run("once", "--restore"), "is repaired", "set aside in")
	e2etest.WantText(t, bot.Showing("is repaired").Text, "went back from 2026.9.7", "from snapshot", "set aside in",
		"clawtriage restore --undo\n", "a release after 2026.9.7")
	e2etest.WantText(t, w.Run("status"), "Rolled back from 2026.9.7 to "+fake.Installed)
}

func TestTheAlertCarriesTheCommandThatGoesBackWithTheState(t *testing.T) {
	t.Parallel()
	w, bot := servingWorld(t)
	w.Run("once", "--restore")
	e2etest.Write(w.State("state/openclaw.sqlite"), strings.Repeat("junk", 2000))
	w.StartGateway()
	w.Run("once", "--restore") // an outage takes two probes
	w.Run("once", "--restore")
	text := bot.Showing("restore.state is off").Text
	e2etest.WantText(t, text, "Next: Going back would set aside", "To do it, run: clawtriage restore ")
	_, command, _ := strings.Cut(text, "run: clawtriage ")
	command, _, _ = strings.Cut(command, "\n")
	e2etest.WantText(t, w.Run(append(strings.Fields(command), "--yes")...), "what OpenClaw stored since", "Stored data went back")
}

func TestASnapshotThatCannotBeTakenIsToldOnce(t *testing.T) {
	t.Parallel()
	w, bot := servingWorld(t)
	unit := w.Home(e2etest.UnitFile)
	e2etest.Write(unit, strings.Replace(e2etest.Read(unit), w.Bin("node"), w.Home("gone/node"), 1))
	w.Run("once", "--restore")
	e2etest.Write(w.Fake("gateway"), "")
	w.Run("once", "--restore") // another reason comes between
	e2etest.Write(w.Fake("gateway"), fake.Installed)
	w.AddToConfig("  // edited\n")
	w.Run("once", "--restore")
	e2etest.WantAlerts(t, bot, "no snapshot of OpenClaw could be taken")
	e2etest.WantText(t, w.Run("status"), "No snapshot: ", "names no program that exists")
	e2etest.WantText(t, w.Start("setup", "check").Wait(1), "the last try failed")
}

func TestSetupPassesAndOffersRestore(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	for _, scheduler := range []string{"cron", "systemd", "launchd"} {
		e2etest.WantText(t, w.Run("setup", scheduler, "--restore", "--print"), "--restore")
	}
	w.StandIn("crontab", `if [ "$1" = -l ]; then cat "$F/crontab"; else cat > "$F/crontab"; fi`)
	e2etest.Write(w.Fake("crontab"), "")
	console := w.StartOnTerminal("setup", "cron")
	w.AwaitOutput(console.Process, "Add --restore? [y/N]")
	console.Press("y\r")
	e2etest.WantText(t, console.Wait(0), "It takes about")
	e2etest.WantText(t, e2etest.Read(w.Fake("crontab")), "once --restore")
}

func TestTheDemoBreaksAndRestoresAStandIn(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Env = w.Env.With("PATH", w.Temp())
	e2etest.WantText(t, w.Run("demo"), "stand-ins", "is repaired", "went back from 2026.9.7 to 2026.9.6")
	if left := e2etest.Must(os.ReadDir(w.Temp())); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
