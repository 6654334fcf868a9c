//go:build unix

package alert_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestLikeFailuresShareAlerts(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.New(t)
	bot := w.Telegram()
	for hour := 1; hour <= 30; hour++ {
		w.FailAt(openclaw.Failure{
			Error:  fmt.Sprintf("Another update executor owns this installation (pid %d).", hour),
			Result: openclaw.Result{RunID: fmt.Sprint("run-", hour), Status: "error", Mode: "npm"},
		}, time.Now().Add(time.Duration(hour-30)*time.Hour))
		if hour <= 3 || hour%10 == 0 { // a run after each takes too long
			w.Run("once")
		}
	}
	w.AddToConfig("// edited\n")
	w.Run("once")
	e2etest.WantAlerts(t, bot, "Cause: state-locked", "It has failed like this 10 times")

	w.Fail(w.Captured("source-unreachable"))
	w.Run("once")
	e2etest.WantAlerts(t, bot, "state-locked", "state-locked", "Cause: ")
	if showing(bot, "state-locked") != 2 {
		t.Errorf("sent %q", bot.Texts())
	}
}
