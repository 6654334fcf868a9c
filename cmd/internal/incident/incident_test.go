package incident

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

func TestStanding(t *testing.T) {
	for _, c := range []struct {
		target string
		update Completion
		want   string
	}{
		{"2026.9.6", Incomplete, "; the update to 2026.9.6 did not complete"},
		{"", Incomplete, "; the update did not complete"},
		{"2026.9.5", Complete, "; 2026.9.5 or a later version is installed"},
		{"", Complete, "; OpenClaw has been updated since the failure"},
		{"", Unknown, "; whether the update completed is unknown"},
		{"", "", ""},
	} {
		inc := Incident{Target: c.target, Update: c.update, Report: &check.Report{Version: "2026.9.5"}}
		if got, want := inc.HealthSummary(), "healthy on 2026.9.5"+c.want; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyARetryAllowsAnotherAttempt(t *testing.T) {
	inc := New("a", "state", time.Now())
	if inc.Apply(Pass, "") == nil {
		t.Fatal("repaired without an attempt")
	}
	for range 2 {
		if !inc.MayAttempt() || inc.Apply(Start, "") != nil {
			t.Fatalf("no attempt allowed: %+v", inc)
		}
		inc.Attempts = append(inc.Attempts, Attempt{})
		if inc.Apply(Fail, "") != nil || inc.MayAttempt() || inc.Settled() || inc.Apply(Retry, "") != nil {
			t.Fatalf("after a failed attempt: %+v", inc)
		}
	}
}

func TestHistoryKeepsItsEnds(t *testing.T) {
	var inc Incident
	for i := range 300 {
		inc.Note(fmt.Sprint(i))
	}
	if h := inc.History; len(h) != maxHistory || h[0].Text != "0" || h[len(h)-1].Text != "299" {
		t.Errorf("history: %v", h)
	}
}

func TestStore(t *testing.T) {
	store, now := Open(&home.Home{Dir: t.TempDir()}), time.Now()
	working := New("ab2", "one", now)
	working.State = Working
	if err := store.PutAll(map[string]Incident{"ab1": New("ab1", "one", now.Add(-time.Hour)), "ab2": working, "c": New("c", "two", now)}); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Find("ab"); err == nil {
		t.Error("an ambiguous prefix was accepted")
	}
	if _, err := store.Steer("ab2", Dismiss, ""); err == nil || !strings.Contains(err.Error(), "it is working") {
		t.Errorf("dismissing a working incident: %v", err)
	}
	for range 2 {
		if inc, err := store.Steer("ab1", Dismiss, "no"); err != nil || inc.State != Dismissed || len(inc.History) != 1 {
			t.Errorf("dismiss: %+v, %v", inc, err)
		}
	}
	if all, err := store.All("one"); err != nil || len(all) != 2 || all[0].ID != "ab2" {
		t.Errorf("All: %+v, %v", all, err)
	}
	if open, err := store.Unsettled("one"); err != nil || len(open) != 1 {
		t.Errorf("Unsettled: %+v, %v", open, err)
	}
}
