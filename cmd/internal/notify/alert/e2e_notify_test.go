//go:build unix

package alert_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

func wantUndelivered(w *e2etest.World, state notify.State, reason string) {
	w.T.Helper()
	var status struct{ Messages []notify.Message }
	if w.Decode(&status, "status"); len(status.Messages) != 1 || status.Messages[0].State != state {
		w.T.Fatalf("undelivered: %+v, want one %s", status.Messages, state)
	}
	e2etest.WantText(w.T, w.Run("status"), string(state), reason)
}

func TestAlertWaitsOutAnOutageAndIsSentOnce(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	bot := w.Telegram()
	bot.SetOffline(true)
	w.Run("once")
	w.Quiet("once")
	wantUndelivered(w, notify.Waiting, "EOF")

	bot.SetOffline(false)
	for _, p := range []*e2etest.Process{w.Start("once"), w.Start("once"), w.Start("once")} {
		p.Wait(0)
	}
	e2etest.WantAlerts(t, bot, "Cause: invalid-config")
	e2etest.WantText(t, bot.Texts()[0], "needs you", "Next: ", "clawtriage show "+string(w.Newest().ID))
	t.Log(bot.Texts()[0])

	// Pruning the outbox brings nothing back.
	e2etest.Must(0, os.RemoveAll(w.Home(".clawtriage/outbox")))
	w.Quiet("once")
	e2etest.WantAlerts(t, bot, "invalid-config")
}

func TestAlertGoesOutDuringARepair(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	bot := w.Telegram()
	p := w.Start("once", "--repair")
	w.Await("the diagnosis", func() bool { return len(bot.Texts()) > 0 })
	w.Release(1)
	p.Wait(0)
	e2etest.WantAlerts(t, bot, "is being worked on", "is repaired")
}

func TestTurningAlertsOnReplaysNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{})
	w.Run("once")
	bot := w.Telegram()
	w.Quiet("once")
	e2etest.WantAlerts(t, bot)
	w.Run("once", "--repair")
	e2etest.WantAlerts(t, bot, "is unrepaired")
}

func TestBorrowedTokenAndRefusal(t *testing.T) {
	t.Parallel()
	w, bot := e2etest.NewBroken(t), notifytest.NewTelegram(t)
	w.AddToConfig(fmt.Sprintf("channels: {telegram: {botToken: %q, apiRoot: %q}},\n", bot.Token, bot.URL))
	w.Configure(map[string]any{"notify.telegram": map[string]any{"chat": "42"}})
	bot.Refuse(notifytest.Refusal{Status: http.StatusForbidden, Description: "Forbidden: " + bot.Token + " was blocked"})
	out := w.Run("once")
	e2etest.WantText(t, out, "gave up on a message to telegram")
	w.Quiet("once")
	wantUndelivered(w, notify.GivenUp, "was blocked")
	if out += w.Run("status", "--json"); strings.Contains(out, bot.Token) || len(bot.Calls()) != 1 {
		t.Errorf("%d calls, and printed:\n%s", len(bot.Calls()), out)
	}
}

func TestCommandNotifier(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	const script = `read -r line; printf '%s\n' "$line" >>"$0"`
	w.Configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", script, w.Fake("the events")}})
	w.Run("once")
	e2etest.WantText(t, e2etest.Read(w.Fake("the events")), `{"version":1,`, `"kind":"diagnosed"`, `"subject":"`+string(w.Newest().ID))
}

// Neither a run that dies while it sends nor one that cannot post loses the alert.
func TestAlertSurvivesAKillAndABrokenOutbox(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	w.Configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", "exit 1"}}) // so it cannot go from memory
	outbox := w.Home(".clawtriage/outbox")
	e2etest.Write(outbox, "")
	e2etest.WantText(t, w.Start("once").Wait(1), "send alerts")
	e2etest.Must(0, os.Remove(outbox))

	w.Configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", `: >"$0"; exec /bin/sleep 60`, w.Fake("sending")}})
	p := w.Start("once")
	w.Await("the send", func() bool { return e2etest.Exists(w.Fake("sending")) })
	p.Signal(os.Kill)
	p.Wait(-1)
	w.Configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", `/bin/cat >>"$0"`, w.Fake("events")}})
	w.Quiet("once")
	if events := e2etest.Read(w.Fake("events")); strings.Count(events, `"kind":"diagnosed"`) != 1 {
		t.Errorf("got %q", events)
	}
}

func TestAlertConfigFaults(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	for section, want := range map[string]string{
		`telegram: {}`: "notify.telegram needs a chat",
		`discord: {channel: 1234567890123456789}`: "in quotes",
		`slack: {channel: "C1", webhook: "x"}`:    "either a webhook or a channel",
		`webhook: {url: {env: "A", file: "b"}}`:   "notify.webhook.url must be",
		`telegram: {chat: 1, token: {path: "b"}}`: "notify.telegram.token.path",
		`telegram: {chat: 1, token: 5}`:           "token cannot be a JSON number",
		`command: "notify-send"`:                  "notify.command cannot be",
	} {
		e2etest.Write(w.Home(".clawtriage/config.json5"), "{notify: {"+section+"}}")
		e2etest.WantText(t, w.Start("debug", "check").Wait(1), want)
	}
}

func TestWatchTakesUpASavedConfig(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	p := w.Start("watch", "--repair")
	w.Launch(1)
	e2etest.Write(w.Home(".clawtriage/config.json5"), "{notifi: {}}")
	w.AwaitOutput(p, "the earlier config stays in force")
	bot := w.Telegram()
	w.Await("the first poll", func() bool { polls, _ := bot.Polls(); return polls > 0 })
	w.Release(1)
	w.AwaitMessage(bot, "is repaired")
	w.WantLaunches(1)
}
