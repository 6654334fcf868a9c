package repair_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func snapshots(w *e2etest.World) []display.Snapshot {
	var list struct{ Snapshots []display.Snapshot }
	w.Decode(&list, "snapshot", "list")
	return list.Snapshots
}

func TestAHarmlessErrorOfDoctorsStopsNoSnapshotOrRepair(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	first := snapshots(w)[0].ID
	e2etest.Write(w.Fake("lint-minds"), "")
	w.AddToConfig(logging)
	if w.Run("once", "--restore"); snapshots(w)[0].ID == first {
		t.Fatal("no snapshot was taken")
	}
	kill(w)
	restoreTwice(w)
	w.Want(incident.Repaired, 1)
}

func TestAPluginThatKeepsWritingStopsNoSnapshot(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	first := snapshots(w)[0].ID
	e2etest.Must(0, os.Mkdir(w.Fake("bin"), 0o700))
	e2etest.Must(0, os.Rename(w.Bin("node"), w.Fake("bin/node")))
	w.StandIn("node", `echo >>'`+w.State("extensions/weather/seen.json")+`'; exec "$F/bin/node" "$@"`)
	w.AddToConfig(logging)
	if w.Run("once", "--restore"); snapshots(w)[0].ID == first {
		t.Fatal("no snapshot was taken")
	}
}

func TestASnapshotThatIsOverdueIsTold(t *testing.T) {
	t.Parallel()
	w, bot := withSettings(t)
	w.AddToConfig(logging)
	w.Run("once", "--restore")
	upkeep := e2etest.Must(filepath.Glob(w.Own("snapshots/*/upkeep.json")))[0]
	longAgo := `"delaySince":"` + time.Now().Add(-25*time.Hour).UTC().Format(time.RFC3339) + `"`
	e2etest.Write(upkeep, regexp.MustCompile(`"delaySince": *"[^"]*"`).ReplaceAllString(e2etest.Read(upkeep), longAgo))
	restoreTwice(w)
	e2etest.WantAlerts(t, bot, "no snapshot of OpenClaw could be taken")
}

func TestDamageInOneStoredPartBlocksNoOther(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(w.State("agents/main/sessions/sessions.json"), "{}")
	before := e2etest.Must(filepath.Glob(w.Own("snapshots/*/trees/*")))
	w.Run("snapshot")
	for _, tree := range e2etest.Must(filepath.Glob(w.Own("snapshots/*/trees/*"))) {
		if !strings.Contains(strings.Join(before, " "), tree) {
			e2etest.Write(tree, "junk")
		}
	}
	breakAndRestart(w, breakages["chunk missing"].damage)
	e2etest.WantText(t, w.Run("restore", "--yes"), "1 file of the package")
	e2etest.WantText(t, w.Start("restore", "--state", "--yes").Wait(1), "is damaged")
}

func TestADamagedManifestIsToldAndEndsNoPruning(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(stored(w, "manifests")[0], "junk")
	unused := filepath.Join(e2etest.Must(filepath.Glob(w.Own("snapshots/*/trees")))[0], "unused")
	e2etest.Write(unused, "")
	w.AddToConfig(logging)
	if e2etest.WantText(t, w.Run("once", "--restore"), "is damaged", "snapshot remove"); e2etest.Exists(unused) {
		t.Error("nothing was pruned")
	}
}

func TestAWeekOfConfigsIsKept(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	w.AddToConfig(logging)
	tuesday := e2etest.Read(w.Config())
	for _, size := range []string{"200", "300", ""} {
		w.Run("once", "--restore")
		replaceIn(w.Config(), "100", size, "200", size+"0")
	}
	all := snapshots(w)
	if len(all) != 4 {
		t.Fatalf("got %+v", all)
	}
	w.Run("restore", string(all[2].ID), "--yes")
	wantFile(w, w.Config(), tuesday)
}

func TestWhatIsSetAsideIsShownAndCanBeCleared(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	installCrashing(w)
	outage(w)
	for _, command := range [][]string{{"status"}, {"snapshot", "list"}} {
		e2etest.WantText(t, w.Run(command...), "Set aside: ", "clawtriage snapshot clear")
	}
	w.Start("snapshot", "clear").Wait(1) // nobody can be asked
	w.Run("snapshot", "clear", "--yes")
	if holds(fake.Crash, w.Own("set-aside")) || strings.Contains(w.Run("status"), "Set aside") {
		t.Error("it is still there")
	}
	e2etest.WantText(t, w.Start("restore", "--undo", "--yes").Wait(1), "has been removed")
}

func TestSetupTakesTheFirstSnapshotAtOnce(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	w.StandIn("crontab", `if [ "$1" = -l ]; then cat "$F/crontab" 2>/dev/null; else cat >"$F/crontab"; fi; exit 0`)
	e2etest.WantText(t, w.Run("setup", "cron", "--restore"), "Took snapshot")
	if all := snapshots(w); len(all) != 1 || all[0].ByHand {
		t.Errorf("got %+v", all)
	}
}
