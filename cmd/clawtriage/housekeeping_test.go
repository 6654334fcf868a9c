//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func TestPrunedFailuresNeverReturn(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	w.run("once")
	open := w.want(incident.HandedOff, 0)
	old := time.Now().Add(-72 * time.Hour)
	withRun, withoutRun := w.captured("invalid-config"), w.captured("invalid-config")
	withoutRun.Result.RunID = ""
	w.failAt(withRun, old)
	w.failAt(withoutRun, old)
	write(w.state("logs/support/openclaw-update-failure-junk.json"), "[]")
	w.run("once")
	all := w.incidents()
	if len(all) != 4 {
		t.Fatal(w.run("status"))
	}
	folder := w.home(".clawtriage/incidents", string(all[3].ID))
	write(filepath.Join(folder, "prompt.md"), "")

	for _, step := range []struct {
		key   string
		value any
		left  int
	}{{"retention.count", 2, 3}, {"retention.days", 1e-9, 1}} {
		w.configure(map[string]any{step.key: step.value})
		w.quiet("once")
		if got := w.incidents(); len(got) != step.left || exists(folder) || !exists(open.PromptPath) {
			t.Fatalf("with %s: %+v", step.key, got)
		}
	}

	w.configure(nil)
	for _, path := range must(filepath.Glob(w.state("logs/support/*"))) {
		must(0, os.Chtimes(path, time.Now(), time.Now()))
	}
	w.fail(withRun)
	w.failAt(withoutRun, old)
	run := withRun.Result.RunID
	openclawtest.WriteRun(t, w.state(), openclawtest.Run{ID: run, Reason: "other"})
	openclawtest.WriteNotice(t, w.state(), openclawtest.Notice{RunID: run, Reason: "other"})
	write(filepath.Join(w.temp(), "openclaw-update-report-x", "openclaw-update-failure-x.json"), `{"error":"x","result":{"status":"error","runId":"`+run+`"}}`)
	w.run("once")
	if got := w.incidents(); len(got) != 1 || got[0].ID != open.ID || got[0].State != incident.HandedOff {
		t.Fatal(w.run("status"))
	}
	// Invariant 4: the same words in a new file, days later, are a new failure.
	w.fail(withoutRun)
	if out := w.run("once"); !strings.Contains(out, "an update failed") {
		t.Error(out)
	}
}

func TestHousekeepingKeepsWhatIsNeeded(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	w.configure(map[string]any{"retention.days": 1e-9})
	probes, old := postmortem.Open(must(home.Open(w.env))), time.Now().Add(-72*time.Hour)
	for _, p := range []postmortem.Probe{
		{ID: "fresh", State: postmortem.Delivered, Time: time.Now()},
		{ID: "old", State: postmortem.Delivered, Time: old},
		{ID: "pending", State: postmortem.Pending, Time: old},
	} {
		p.Installation = w.state()
		must(probes.Update(p.ID, func(stored *postmortem.Probe, _ bool) error { *stored = p; return nil }))
		write(w.home(".clawtriage/triage", p.ID, "events"), "")
	}
	must(0, os.Chtimes(w.home(".clawtriage/triage/old"), old, old))
	outbox := notify.Open(must(home.Open(w.env)))
	must(outbox.Update("old", func(m *notify.Message, _ bool) error {
		*m = notify.Message{ID: "old", Installation: w.state(), State: notify.Sent, Updated: old}
		return nil
	}))
	w.run("once", "--repair")
	if left := must(outbox.IDs()); len(left) > 0 {
		t.Errorf("the outbox holds %q", left)
	}
	w.want(incident.Repaired, 1)
	w.wantClaim(claims.Released)
	if left := strings.Join(must(probes.IDs()), " "); left != "fresh pending" || exists(w.home(".clawtriage/triage/old")) || !exists(w.home(".clawtriage/triage/fresh")) {
		t.Errorf("probes %q, triage folders %v", left, must(os.ReadDir(w.home(".clawtriage/triage"))))
	}

	write(w.home(".clawtriage/triage/later/events"), "")
	must(0, os.Chtimes(w.home(".clawtriage/triage/later"), old, old))
	if w.quiet("once"); !exists(w.home(".clawtriage/triage/later")) {
		t.Error("it pruned twice in a day")
	}
}
