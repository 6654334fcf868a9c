//go:build unix

package e2etest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Captured returns a real failure from testdata, as a run of its own.
func (w *World) Captured(name string) openclaw.Failure {
	f := Must(openclaw.ParseFailure(Must(os.ReadFile(filepath.Join(w.Captures, "failures", name+".json")))))
	f.Result.RunID = fmt.Sprint("run-", time.Now().UnixNano())
	return f
}

// Fail writes a failure artifact, as the updater would now.
func (w *World) Fail(f openclaw.Failure) { w.FailAt(f, time.Now()) }

func (w *World) FailAt(f openclaw.Failure, when time.Time) {
	draft := w.Fake("artifact")
	fake.WriteJSON(draft, f)
	Must(0, os.Chtimes(draft, when, when))
	Must(0, os.MkdirAll(w.State("logs/support"), 0o700))
	Must(0, os.Rename(draft, w.State("logs/support", "openclaw-update-failure-"+rand.Text()+".json")))
}

// Incidents are newest first.
func (w *World) Incidents() []display.Summary {
	w.T.Helper()
	var status struct{ Incidents []display.Summary }
	w.Decode(&status, "status")
	return status.Incidents
}

// Newest returns the newest incident, or one with no state.
func (w *World) Newest() display.Summary {
	w.T.Helper()
	return append(w.Incidents(), display.Summary{})[0]
}

// Want requires the newest incident's state, its attempts and phrases of its reason.
func (w *World) Want(state incident.State, attempts int, reason ...string) display.Summary {
	w.T.Helper()
	got := w.Newest()
	if got.State != state || got.Attempts != attempts {
		w.T.Fatalf("the incident is %s after %d attempts, want %s after %d\n%s",
			got.State, got.Attempts, state, attempts, w.Run("show", string(got.ID)))
	}
	WantText(w.T, got.Reason, reason...)
	return got
}

// Changes lists the commands that altered the installation.
func (w *World) Changes() (all []fake.Change) {
	for line := range strings.Lines(Read(w.Fake("changes"))) {
		var c fake.Change
		Must(0, json.Unmarshal([]byte(line), &c))
		all = append(all, c)
	}
	return all
}

// WantChanges takes the start of each such command.
func (w *World) WantChanges(want ...string) {
	w.T.Helper()
	var got []string
	for _, c := range w.Changes() {
		got = append(got, c.Command)
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		w.T.Fatalf("ran %q, want %q\n%s", got, want, w.Run("status"))
	}
}
