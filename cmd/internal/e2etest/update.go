//go:build unix

package e2etest

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// NewUpdatable returns a world whose Gateway runs under systemd, with a plugin "weather", a channel
// "telegram", a note "before" in its state, and a registry. An update there has no proving wait.
func NewUpdatable(t testing.TB, releases ...fake.Release) *World {
	w := New(t)
	w.Configure(map[string]any{"update.proveSec": 0})
	w.Service("active", fake.Installed)
	w.Publish(releases...)
	Write(w.State("extensions/weather/index.js"), "export default {};\n")
	Write(w.Fake("channel"), "telegram")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	openclawtest.WriteState(t, w.State(), "CREATE TABLE notes (text)")
	w.AddNote("before")
	return w
}

// AddNote stores a row, as the Gateway would.
func (w *World) AddNote(text string) {
	openclawtest.WriteState(w.T, w.State(), "INSERT INTO notes VALUES ('"+text+"')")
}

// WantServing requires the version that is installed and serves, and the notes in the state.
func (w *World) WantServing(version string, notes ...string) {
	w.T.Helper()
	db := Must(sql.Open("sqlite", w.State("state/openclaw.sqlite")))
	defer db.Close()
	var stored string
	Must(0, db.QueryRowContext(w.T.Context(), "SELECT group_concat(text) FROM notes").Scan(&stored))
	serving, installed := Read(w.Fake("gateway")), Read(w.Pkg("package.json"))
	if serving != version || !strings.Contains(installed, version) || stored != strings.Join(notes, ",") {
		w.T.Fatalf("%q serves with the notes %q, want %q with %q; installed: %s\n%s",
			serving, stored, version, notes, installed, w.Run("status"))
	}
	if Exists(w.Fake("overlap")) {
		w.T.Fatal("two updaters ran at once")
	}
}

// changeState writes to the state database for a fake.
func (w *World) changeState(_ http.ResponseWriter, r *http.Request) {
	var c fake.StateChange
	if json.NewDecoder(r.Body).Decode(&c) != nil {
		return // it was killed as it asked
	}
	if c.Migrate {
		openclawtest.WriteState(w.T, w.State(), fmt.Sprint("PRAGMA user_version = ", fake.Schema+1), "PRAGMA wal_checkpoint")
		return
	}
	openclawtest.WriteRun(w.T, w.State(), openclawtest.Run{
		ID: c.Run, Status: c.Status, Reason: c.Reason, Before: c.Before, Target: c.Target,
		Driver: openclawtest.Process{PID: c.Driver.PID, Start: c.Driver.Start},
	})
}
