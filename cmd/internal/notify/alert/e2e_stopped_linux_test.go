package alert_test

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func TestAlertSaysThatTheGatewayIsStopped(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot := w.Telegram()
	w.Service("inactive", "")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Outcome: "clean_stop", Time: time.Now().Add(-time.Hour)})
	w.Fail(w.Captured("source-unreachable"))
	w.Run("once")
	e2etest.WantAlerts(t, bot, "the Gateway is stopped")
	if showing(bot, "healthy") > 0 {
		t.Errorf("sent %q", bot.Texts())
	}
}
