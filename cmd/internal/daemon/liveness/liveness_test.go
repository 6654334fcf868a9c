package liveness

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestScheduleIsLearned(t *testing.T) {
	for name, c := range map[string]struct {
		gaps []int // seconds
		want time.Duration
	}{
		"cron":               {[]int{301, 299, 302}, 5 * time.Minute},
		"too few":            {[]int{300, 300}, 0},
		"by hand":            {[]int{2, 2, 2, 45, 45, 45, 60, 120, 60}, 0},
		"cron, then by hand": {[]int{300, 300, 300, 5000, 7}, 5 * time.Minute},
		"changed":            {[]int{60, 60, 60, 3600, 3600, 3600}, time.Hour},
	} {
		r := runs{}.after(time.Now())
		for _, gap := range c.gaps {
			r = r.after(r.Last.Add(time.Duration(gap) * time.Second))
		}
		if r.Every != c.want {
			t.Errorf("%s: every %s, want %s", name, r.Every, c.want)
		}
	}
}

func TestRunningAndStopped(t *testing.T) {
	now, old := time.Now(), time.Now().Add(-time.Hour)
	for _, c := range []struct {
		Status
		running, stopped bool
	}{
		{Status{LastRun: now}, false, false},
		{Status{Scheduled: time.Minute, Installed: now}, false, false},
		{Status{Scheduled: time.Minute, Installed: old}, false, true},
		{Status{Observed: time.Minute, LastRun: old}, false, true},
		{Status{Observed: time.Hour, LastRun: old}, true, false},
		{Status{Observed: time.Minute, LastRun: old, Watching: true}, true, false},
	} {
		if c.Running() != c.running || c.Stopped() != c.stopped {
			t.Errorf("%+v: running %t, stopped %t", c, c.Running(), c.Stopped())
		}
	}
}

func TestWatcherIsSeen(t *testing.T) {
	h, in := &home.Home{Dir: t.TempDir()}, &openclaw.Installation{StateDir: "state"}
	if Read(h, in).Watching {
		t.Error("watching before any watcher")
	}
	watcher := NewWatcher(h, in)
	defer watcher.Close()
	if err := watcher.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if p := Read(h, in); !p.Watching || p.LastRun.IsZero() {
		t.Errorf("status = %+v", p)
	}
}
