package alert

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestHourlyFailuresAreAllCounted(t *testing.T) {
	t.Parallel()
	in := must(openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + t.TempDir()}))
	start := time.Now()
	m := memory{Since: start.Add(-time.Second)}
	var all []incident.Incident
	var told []string
	look := func(hour int) {
		now := start.Add(time.Duration(hour) * time.Hour)
		s := scan{in: in, now: now, before: m, cursors: map[incident.ID]time.Time{}, told: map[string]bool{}}
		s.incidents(all)
		m.Cursors, m.Told, m.Series = s.cursors, s.told, s.series
		for _, e := range s.events {
			_, count, _ := strings.Cut(e.Text, "like this ")
			count, _, _ = strings.Cut(count, " times")
			told = append(told, fmt.Sprintf("%dh %s x%s", hour, e.Kind, count))
		}
	}
	fail := func() {
		inc := incident.New(incident.ID(fmt.Sprint(len(all))), in.StateDir, start)
		inc.Failure.Kind = openclaw.UpdateFailure
		must(0, inc.Apply(incident.HandOff, "why"))
		all = slices.Insert(all, 0, inc)
	}
	for hour := range 100 {
		if hour < 30 {
			fail()
		}
		look(hour)
	}
	for i := range all { // one by one, as a pass resolves them
		must(0, all[i].Apply(incident.Resolve, "updated"))
		look(100)
	}
	fail()
	look(101)
	all[0].Attempts = []incident.Attempt{{}}
	for _, e := range []incident.Event{incident.Requeue, incident.Start, incident.Fail} {
		must(0, all[0].Apply(e, "why"))
	}
	look(101)
	fail()
	look(102)
	want := []string{
		"0h diagnosed x", "9h diagnosed x10", "33h diagnosed x30", "100h resolved x30",
		"101h diagnosed x31", "101h unrepaired x", "102h diagnosed x32",
	}
	if !slices.Equal(told, want) {
		t.Errorf("told %q, want %q", told, want)
	}
}

func TestOutagesThatARestartEndsShareAlerts(t *testing.T) {
	t.Parallel()
	in := must(openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + t.TempDir()}))
	m := memory{Since: time.Now().Add(-time.Second)}
	var all []incident.Incident
	var told []string
	look := func() {
		now := time.Now().Add(firstChecks)
		s := scan{in: in, now: now, before: m, cursors: map[incident.ID]time.Time{}, told: map[string]bool{}}
		s.incidents(all)
		m.Cursors, m.Told, m.Series = s.cursors, s.told, s.series
		for _, e := range s.events {
			_, count, _ := strings.Cut(e.Text, "like this ")
			count, _, _ = strings.Cut(count, " times")
			told = append(told, fmt.Sprintf("%s %s x%s", e.Subject, e.Kind, count))
		}
	}
	outage := func(end incident.Event, attempt incident.Attempt) {
		all = slices.Insert(all, 0, incident.New(incident.ID(fmt.Sprint(len(all)+1)), in.StateDir, time.Now()))
		all[0].Failure.Kind, all[0].Attempts = openclaw.Outage, []incident.Attempt{{}}
		must(0, all[0].Apply(incident.Start, "why"))
		look()
		all[0].Attempts[0] = attempt
		must(0, all[0].Apply(end, "why"))
		look()
	}
	restart := incident.Attempt{Remedies: []incident.Remedy{{Command: remedy.Restart.What}}}
	for range 11 {
		outage(incident.Pass, restart)
	}
	outage(incident.Pass, incident.Attempt{Restores: []incident.Restore{{}}})
	outage(incident.Fail, restart)
	want := []string{
		"1 diagnosed x", "1 repaired x", "2 repaired x2", "3 repaired x3", "10 repaired x10", "12 repaired x", "13 unrepaired x",
	}
	if !slices.Equal(told, want) {
		t.Errorf("told %q, want %q", told, want)
	}
}
