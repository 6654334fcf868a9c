package repair_test

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const (
	nextVersion = "2026.9.7"
	tokenLine   = "  canary: \"kept\",\n"
)

// withSnapshot returns a world whose Gateway runs under systemd, with a plugin, a stored row and a snapshot.
func withSnapshot(t testing.TB, settings ...string) *e2etest.World {
	w := e2etest.New(t)
	config := map[string]any{"restore.settleSec": 0, "checks.outageSec": 0.001}
	for _, key := range settings {
		config[key] = true
	}
	w.Configure(config)
	w.AddToConfig(tokenLine)
	w.Service("active", fake.Installed)
	e2etest.Must(0, os.MkdirAll(filepath.Dir(w.Home(enableLink)), 0o700))
	e2etest.Must(0, os.Symlink(w.Home(e2etest.UnitFile), w.Home(enableLink)))
	e2etest.Write(w.State("extensions/weather/index.js"), "export default {};\n")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	execSQL(w, "CREATE TABLE notes (text); INSERT INTO notes VALUES ('before')")
	w.Quiet("once", "--restore")
	e2etest.Write(w.State("workspace/later.md"), "written after the snapshot")
	return w
}

func openState(w *e2etest.World) *sql.DB {
	return e2etest.Must(sql.Open("sqlite", w.State("state/openclaw.sqlite")))
}

func execSQL(w *e2etest.World, statements string) {
	db := openState(w)
	defer db.Close()
	e2etest.Must(db.ExecContext(context.Background(), statements+"; PRAGMA wal_checkpoint(TRUNCATE)"))
}

func notes(w *e2etest.World) (all string) {
	db := openState(w)
	defer db.Close()
	e2etest.Must(0, db.QueryRowContext(context.Background(), "SELECT group_concat(text) FROM notes").Scan(&all))
	return all
}

func installCrashing(w *e2etest.World) {
	w.Install(nextVersion)
	e2etest.Write(w.Pkg(fake.GatewayChunk), fake.Crash)
}

func migrateAndCrash(w *e2etest.World) {
	installCrashing(w)
	execSQL(w, "PRAGMA user_version = 19; INSERT INTO notes VALUES ('after')")
}

func failUnhealthy(w *e2etest.World) {
	steps := []openclaw.Step{{Name: "restart", ExitCode: new(int64(1))}}
	w.Fail(openclaw.Failure{Result: openclaw.Result{
		RunID: fmt.Sprint("run-", time.Now().UnixNano()), Status: "error", Mode: "npm", Reason: "restart-unhealthy", Steps: steps,
	}})
}

// breakages are the kinds of fault that must come back, with a phrase of what is then put back.
var breakages = map[string]struct {
	damage func(*e2etest.World)
	did    string
}{
	"chunk missing": {func(w *e2etest.World) { e2etest.Must(0, os.Remove(w.Pkg(fake.CoreChunk))) }, "1 file of the package"},
	"file zeroed": {func(w *e2etest.World) {
		e2etest.Write(w.Pkg(fake.GatewayChunk), strings.Repeat("\x00", len(e2etest.Read(w.Pkg(fake.GatewayChunk)))))
	}, "1 file of the package"},
	"swap interrupted": {func(w *e2etest.World) {
		aside := filepath.Join(filepath.Dir(w.Pkg()), ".openclaw-a1b2")
		e2etest.Must(0, os.Rename(w.Pkg(), aside))
		e2etest.Must(0, os.RemoveAll(filepath.Join(aside, "dist")))
		w.Uninstall("openclaw")
	}, "the package, the launcher"},
	"release crashes":  {installCrashing, "went back from " + nextVersion},
	"release migrates": {migrateAndCrash, "openclaw.sqlite, the package"},
	"config cut short": {func(w *e2etest.World) { e2etest.Write(w.Config(), "{\n  canary: ") }, "put back the rest of the file"},
	"config mistyped":  {func(w *e2etest.World) { w.AddToConfig(fake.BadKey) }, "took out badOption"},
	"config key stale": {func(w *e2etest.World) { w.AddToConfig(fake.StaleKey) }, "took out staleOption"},
	"unit gone": {func(w *e2etest.World) { e2etest.Must(0, os.Remove(w.Home(e2etest.UnitFile))) },
		"put back openclaw-gateway.service"},
	"node gone": {func(w *e2etest.World) {
		unit := w.Home(e2etest.UnitFile)
		e2etest.Write(unit, strings.Replace(e2etest.Read(unit), w.Bin("node"), w.Home("old/bin/node"), 1))
	}, "put back openclaw-gateway.service"},
	"plugin crashes": {func(w *e2etest.World) { e2etest.Write(w.State("extensions/weather/index.js"), fake.Crash) },
		"put back the plugin weather"},
	"new plugin crashes": {func(w *e2etest.World) { e2etest.Write(w.State("extensions/new/index.js"), fake.Crash) },
		"plugins disable -- new"},
	"database corrupt": {func(w *e2etest.World) { e2etest.Write(w.State("state/openclaw.sqlite"), strings.Repeat("junk", 2000)) },
		"put back openclaw.sqlite"},
}

// breakAndRestart leaves the service as systemd would after the damage.
func breakAndRestart(w *e2etest.World, damage func(*e2etest.World)) {
	damage(w)
	if w.StartGateway(); !e2etest.Exists(w.Home(e2etest.UnitFile)) {
		e2etest.Write(w.Fake("gateway"), "")
		e2etest.Write(w.Fake("service"), "inactive")
	}
}

// Invariants 6 and 9: OpenClaw comes back offline, with no agent and nothing lost.
func TestRestoreBringsOpenClawBack(t *testing.T) {
	t.Parallel()
	records := []string{"artifact", "none"}
	for i, name := range slices.Sorted(maps.Keys(breakages)) {
		for _, record := range records {
			t.Run(name+"/"+record, func(t *testing.T) {
				e2etest.SkipIfShort(t, records[i%2])
				t.Parallel()
				w, tc := withSnapshot(t, "restore.state"), breakages[name]
				if breakAndRestart(w, tc.damage); record == "artifact" {
					failUnhealthy(w)
				} else {
					w.Run("once", "--restore") // an outage takes two probes
				}
				w.Run("once", "--restore")
				got := w.Want(incident.Repaired, 1, "healthy on "+fake.Installed, tc.did)
				if name == "database corrupt" && record == "none" && got.Cause != cause.DatabaseCorrupt {
					t.Errorf("the outage is put down to %s", got.Cause)
				}
				w.WantLaunches(0)
				if got, want := w.Newest().Cause, causes[name]; got != want {
					t.Errorf("the cause is %s, not %s", got, want)
				}
				e2etest.WantText(t, e2etest.Read(w.Config()), tokenLine)
				if notes(w) != "before" || !e2etest.Exists(w.State("workspace/later.md")) {
					t.Errorf("the notes are %q, or the workspace lost a file", notes(w))
				}
			})
		}
	}
}

func TestACrashThatWasMendedIsNoEvidenceOnTheNext(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := withSnapshot(t)
	w.Configure(map[string]any{"restore.settleSec": 600}) // so no newer snapshot marks the time
	failUpdate(w, breakages["plugin crashes"].damage)
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "put back the plugin weather")

	failUpdate(w, installCrashing)
	w.Run("once", "--restore")
	got := w.Newest()
	if got.State != incident.Repaired || got.Cause != cause.BadRelease || strings.Contains(got.Reason, "weather") {
		t.Errorf("the incident is %s, put down to %s: %s", got.State, got.Cause, got.Reason)
	}
}
