//go:build unix

package daemon_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func TestPrunedFailuresNeverReturn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	w.Run("once")
	open := w.Want(incident.HandedOff, 0)
	old := time.Now().Add(-72 * time.Hour)
	withRun, withoutRun := w.Captured("invalid-config"), w.Captured("invalid-config")
	withoutRun.Result.RunID = ""
	w.FailAt(withRun, old)
	w.FailAt(withoutRun, old)
	e2etest.Write(w.State("logs/support/openclaw-update-failure-junk.json"), "[]")
	w.Run("once")
	all := w.Incidents()
	if len(all) != 4 {
		t.Fatal(w.Run("status"))
	}
	folder := w.Home(".clawtriage/incidents", string(all[3].ID))
	e2etest.Write(filepath.Join(folder, "prompt.md"), "")

	for _, step := range []struct {
		key   string
		value any
		left  int
	}{{"retention.count", 2, 3}, {"retention.days", 1e-9, 1}} {
		w.Configure(map[string]any{step.key: step.value})
		w.Quiet("once")
		if got := w.Incidents(); len(got) != step.left || e2etest.Exists(folder) || !e2etest.Exists(open.PromptPath) {
			t.Fatalf("with %s: %+v", step.key, got)
		}
	}

	w.Configure(nil)
	for _, path := range e2etest.Must(filepath.Glob(w.State("logs/support/*"))) {
		e2etest.Must(0, os.Chtimes(path, time.Now(), time.Now()))
	}
	w.Fail(withRun)
	w.FailAt(withoutRun, old)
	run := withRun.Result.RunID
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{ID: run, Reason: "other"})
	openclawtest.WriteNotice(t, w.State(), openclawtest.Notice{RunID: run, Reason: "other"})
	e2etest.Write(filepath.Join(w.Temp(), "openclaw-update-report-x", "openclaw-update-failure-x.json"), `{"error":"x","result":{"status":"error","runId":"`+run+`"}}`)
	w.Run("once")
	if got := w.Incidents(); len(got) != 1 || got[0].ID != open.ID || got[0].State != incident.HandedOff {
		t.Fatal(w.Run("status"))
	}
	// Invariant 4: the same words in a new file, days later, are a new failure.
	w.Fail(withoutRun)
	if out := w.Run("once"); !strings.Contains(out, "an update failed") {
		t.Error(out)
	}
}

func TestHousekeepingKeepsWhatIsNeeded(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Configure(map[string]any{"retention.days": 1e-9})
	probes, old := postmortem.Open(e2etest.Must(home.Open(w.Env))), time.Now().Add(-72*time.Hour)
	for _, p := range []postmortem.Probe{
		{ID: "fresh", State: postmortem.Delivered, Time: time.Now()},
		{ID: "old", State: postmortem.Delivered, Time: old},
		{ID: "pending", State: postmortem.Pending, Time: old},
	} {
		p.Installation = w.State()
		e2etest.Must(probes.Update(p.ID, func(stored *postmortem.Probe, _ bool) error { *stored = p; return nil }))
		e2etest.Write(w.Home(".clawtriage/triage", p.ID, "events"), "")
	}
	e2etest.Must(0, os.Chtimes(w.Home(".clawtriage/triage/old"), old, old))
	outbox := notify.Open(e2etest.Must(home.Open(w.Env)))
	e2etest.Must(outbox.Update("old", func(m *notify.Message, _ bool) error {
		*m = notify.Message{ID: "old", Installation: w.State(), State: notify.Sent, Updated: old}
		return nil
	}))
	w.Run("once", "--repair")
	if left := e2etest.Must(outbox.IDs()); len(left) > 0 {
		t.Errorf("the outbox holds %q", left)
	}
	w.Want(incident.Repaired, 1)
	w.WantClaim(claims.Released)
	if left := strings.Join(e2etest.Must(probes.IDs()), " "); left != "fresh pending" || e2etest.Exists(w.Home(".clawtriage/triage/old")) || !e2etest.Exists(w.Home(".clawtriage/triage/fresh")) {
		t.Errorf("probes %q, triage folders %v", left, e2etest.Must(os.ReadDir(w.Home(".clawtriage/triage"))))
	}

	e2etest.Write(w.Home(".clawtriage/triage/later/events"), "")
	e2etest.Must(0, os.Chtimes(w.Home(".clawtriage/triage/later"), old, old))
	if w.Quiet("once"); !e2etest.Exists(w.Home(".clawtriage/triage/later")) {
		t.Error("it pruned twice in a day")
	}
}
