//go:build unix

package main

import (
	"encoding/binary"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const aYear = 365 * 24 * time.Hour

var storedTime = regexp.MustCompile(`"2\d{3}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)"`)

// stepClock moves every time that clawtriage has stored, as a step of the clock would seem to.
func (w *world) stepClock(step time.Duration) {
	shift := func(data []byte) []byte {
		return storedTime.ReplaceAllFunc(data, func(text []byte) []byte {
			var t time.Time
			must(0, t.UnmarshalJSON(text))
			return must(t.Add(-step).MarshalJSON())
		})
	}
	must(0, filepath.WalkDir(w.own(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" {
			return err
		}
		return os.WriteFile(path, shift([]byte(read(path))), 0o600)
	}))
	w.rewriteClaims("settled", func(key, body []byte) ([]byte, []byte) {
		binary.BigEndian.PutUint64(key, uint64(int64(binary.BigEndian.Uint64(key))-step.Microseconds()))
		return key, shift(body)
	})
}

func eitherWay(t *testing.T, test func(t *testing.T, step time.Duration)) {
	t.Parallel()
	for name, step := range map[string]time.Duration{"forward": aYear, "back": -aYear} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, step) })
	}
}

// Invariant 4: a small step lifts no limit on attempts, and a large one does not make it last.
func TestFaultOfTheClockAndTheAttemptLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(map[string]any{"repair.remedies": false})
	w.addToConfig(badKey)
	failAgain := func() string { w.fail(w.captured("invalid-config")); return w.run("once", "--repair") }
	for range 3 {
		failAgain()
	}
	for _, step := range []time.Duration{12 * time.Hour, -24 * time.Hour} {
		w.stepClock(step)
		wantText(t, failAgain(), "3 attempts in 24 hours")
	}
	w.stepClock(-aYear)
	failAgain()
	w.wantLaunches(4)
}

// Invariants 4 and 6: after a step an open incident is kept and rechecked, is too far off
// for an attempt, and silences no later alert.
func TestFaultOfTheClockAndAnOpenIncident(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		w := brokenWorld(t)
		bot := w.telegram()
		w.run("once")
		w.stepClock(step)
		w.run("once", "--repair")
		w.want(incident.HandedOff, 0, "24 hours")
		w.wantLaunches(0)

		w.stepClock(step)
		write(w.fake("lint-cannot-run"), "") // which only a recheck can find
		w.run("once")
		wantText(t, w.run("show", string(w.newest().ID)), "unknown")

		told := len(bot.Texts())
		w.fail(w.captured("invalid-config"))
		w.run("once")
		if len(bot.Texts()) != told+1 {
			t.Errorf("want one more alert than %d, got %q", told, bot.Texts())
		}
	})
}

// Invariant 4: a task's wait and a service's request to wait survive a small step, and end at a large one.
func TestFaultOfTheClockAndWaits(t *testing.T) {
	eitherWay(t, func(t *testing.T, step time.Duration) {
		w := brokenWorld(t, turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"}, finish)
		bot := w.telegram()
		bot.Refuse(notifytest.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 600})
		w.run("auto", "--detach", "do some work")
		w.run("once")
		w.stepClock(step / (aYear / time.Minute)) // a minute, the same way
		w.quiet("once")
		w.wantTask(task.Waiting, 1)
		wantAlerts(t, bot)

		w.stepClock(step)
		w.run("once")
		w.wantTask(task.Done, 2)
		var status statusResult
		if w.decode(&status, "status"); len(status.Messages) > 0 || len(bot.Texts()) == 0 {
			t.Errorf("sent %q; still %s: %+v", bot.Texts(), notify.Waiting, status.Messages)
		}
	})
}
