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

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const aYear = 365 * 24 * time.Hour

var storedTime = regexp.MustCompile(`"2\d{3}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)"`)

// stepClock moves every time that clawtriage has stored, as a step of the clock would seem to.
func stepClock(w *e2etest.World, step time.Duration) {
	shift := func(data []byte) []byte {
		return storedTime.ReplaceAllFunc(data, func(text []byte) []byte {
			var t time.Time
			e2etest.Must(0, t.UnmarshalJSON(text))
			return e2etest.Must(t.Add(-step).MarshalJSON())
		})
	}
	e2etest.Must(0, filepath.WalkDir(w.Own(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" {
			return err
		}
		return os.WriteFile(path, shift([]byte(e2etest.Read(path))), 0o600)
	}))
	w.RewriteClaims("settled", func(key, body []byte) ([]byte, []byte) {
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
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.New(t)
	w.Configure(map[string]any{"repair.remedies": false})
	w.AddToConfig(fake.BadKey)
	failAgain := func() string { w.Fail(w.Captured("invalid-config")); return w.Run("once", "--repair") }
	for range 3 {
		failAgain()
	}
	for _, step := range []time.Duration{12 * time.Hour, -24 * time.Hour} {
		stepClock(w, step)
		e2etest.WantText(t, failAgain(), "3 attempts in 24 hours")
	}
	stepClock(w, -aYear)
	failAgain()
	w.WantLaunches(4)
}

// Invariants 4 and 6: after a step an open incident is kept and rechecked, is too far off
// for an attempt, and silences no later alert.
func TestFaultOfTheClockAndAnOpenIncident(t *testing.T) {
	e2etest.SkipIfShort(t)
	eitherWay(t, func(t *testing.T, step time.Duration) {
		w := e2etest.NewBroken(t)
		bot := w.Telegram()
		w.Run("once")
		stepClock(w, step)
		w.Run("once", "--repair")
		w.Want(incident.HandedOff, 0, "24 hours")
		w.WantLaunches(0)

		stepClock(w, step)
		e2etest.Write(w.Fake("lint-cannot-run"), "") // which only a recheck can find
		w.Run("once")
		e2etest.WantText(t, w.Run("show", string(w.Newest().ID)), "unknown")

		told := len(bot.Texts())
		w.Fail(w.Captured("invalid-config"))
		w.Run("once")
		if len(bot.Texts()) != told+1 {
			t.Errorf("want one more alert than %d, got %q", told, bot.Texts())
		}
	})
}

// Invariant 4: a task's wait and a service's request to wait survive a small step, and end at a large one.
func TestFaultOfTheClockAndWaits(t *testing.T) {
	e2etest.SkipIfShort(t)
	eitherWay(t, func(t *testing.T, step time.Duration) {
		w := e2etest.NewBroken(t, fake.Turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"}, e2etest.Finish)
		bot := w.Telegram()
		bot.Refuse(notifytest.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 600})
		w.Run("auto", "--detach", "do some work")
		w.Run("once")
		stepClock(w, step/(aYear/time.Minute)) // a minute, the same way
		w.Quiet("once")
		w.WantTask(task.Waiting, 1)
		e2etest.WantAlerts(t, bot)

		stepClock(w, step)
		w.Run("once")
		w.WantTask(task.Done, 2)
		var status statusResult
		if w.Decode(&status, "status"); len(status.Messages) > 0 || len(bot.Texts()) == 0 {
			t.Errorf("sent %q; still %s: %+v", bot.Texts(), notify.Waiting, status.Messages)
		}
	})
}
