//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

// telegram turns notifications on.
func (w *world) telegram() *notifytest.Telegram {
	bot := notifytest.NewTelegram(w.t)
	w.configure(map[string]any{"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL}})
	return bot
}

// wantAlerts takes a phrase of each message that arrived.
func wantAlerts(t *testing.T, bot *notifytest.Telegram, phrases ...string) {
	t.Helper()
	texts := bot.Texts()
	if len(texts) != len(phrases) {
		t.Fatalf("got %q, want %q", texts, phrases)
	}
	for i, phrase := range phrases {
		wantText(t, texts[i], phrase)
	}
}

func (w *world) wantUndelivered(state notify.State, reason string) {
	w.t.Helper()
	var status statusResult
	if w.decode(&status, "status"); len(status.Messages) != 1 || status.Messages[0].State != state {
		w.t.Fatalf("undelivered: %+v, want one %s", status.Messages, state)
	}
	wantText(w.t, w.run("status"), string(state), reason)
}

func TestAlertWaitsOutAnOutageAndIsSentOnce(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	bot := w.telegram()
	bot.SetOffline(true)
	w.run("once")
	w.quiet("once")
	w.wantUndelivered(notify.Waiting, "EOF")

	bot.SetOffline(false)
	for _, p := range []*process{w.start("once"), w.start("once"), w.start("once")} {
		p.wait(0)
	}
	wantAlerts(t, bot, "Cause: invalid-config")
	wantText(t, bot.Texts()[0], "needs you", "Next: ", "clawtriage show "+string(w.newest().ID))
	t.Log(bot.Texts()[0])

	// Pruning the outbox brings nothing back.
	must(0, os.RemoveAll(w.home(".clawtriage/outbox")))
	w.quiet("once")
	wantAlerts(t, bot, "invalid-config")
}

func TestAlertGoesOutDuringARepair(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true, Fix: true})
	bot := w.telegram()
	p := w.start("once", "--repair")
	w.await("the diagnosis", func() bool { return len(bot.Texts()) > 0 })
	w.release(1)
	p.wait(0)
	wantAlerts(t, bot, "is being worked on", "is repaired")
}

func TestTurningAlertsOnReplaysNothing(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{})
	w.run("once")
	bot := w.telegram()
	w.quiet("once")
	wantAlerts(t, bot)
	w.run("once", "--repair")
	wantAlerts(t, bot, "is unrepaired")
}

func TestBorrowedTokenAndRefusal(t *testing.T) {
	t.Parallel()
	w, bot := brokenWorld(t), notifytest.NewTelegram(t)
	w.addToConfig(fmt.Sprintf("channels: {telegram: {botToken: %q, apiRoot: %q}},\n", bot.Token, bot.URL))
	w.configure(map[string]any{"notify.telegram": map[string]any{"chat": "42"}})
	bot.Refuse(notifytest.Refusal{Status: http.StatusForbidden, Description: "Forbidden: " + bot.Token + " was blocked"})
	out := w.run("once")
	wantText(t, out, "gave up on a message to telegram")
	w.quiet("once")
	w.wantUndelivered(notify.GivenUp, "was blocked")
	if out += w.run("status", "--json"); strings.Contains(out, bot.Token) || len(bot.Calls()) != 1 {
		t.Errorf("%d calls, and printed:\n%s", len(bot.Calls()), out)
	}
}

func TestCommandNotifier(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	const script = `read -r line; printf '%s\n' "$line" >>"$0"`
	w.configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", script, w.fake("the events")}})
	w.run("once")
	wantText(t, read(w.fake("the events")), `{"version":1,`, `"kind":"diagnosed"`, `"subject":"`+string(w.newest().ID))
}

// Neither a run that dies while it sends nor one that cannot post loses the alert.
func TestAlertSurvivesAKillAndABrokenOutbox(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	w.configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", `: >"$0"; exec /bin/sleep 60`, w.fake("sending")}})
	outbox := w.home(".clawtriage/outbox")
	write(outbox, "")
	wantText(t, w.start("once").wait(1), "send alerts")
	must(0, os.Remove(outbox))

	p := w.start("once")
	w.await("the send", func() bool { return exists(w.fake("sending")) })
	p.signal(os.Kill)
	p.wait(-1)
	w.configure(map[string]any{"notify.command": []string{"/bin/sh", "-c", `/bin/cat >>"$0"`, w.fake("events")}})
	w.quiet("once")
	if events := read(w.fake("events")); strings.Count(events, `"kind":"diagnosed"`) != 1 {
		t.Errorf("got %q", events)
	}
}

func TestAlertConfigFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for section, want := range map[string]string{
		`telegram: {}`: "notify.telegram needs a chat",
		`discord: {channel: 1234567890123456789}`: "in quotes",
		`slack: {channel: "C1", webhook: "x"}`:    "either a webhook or a channel",
		`webhook: {url: {env: "A", file: "b"}}`:   "notify.webhook.url must be",
		`telegram: {chat: 1, token: {path: "b"}}`: "notify.telegram.token.path",
		`telegram: {chat: 1, token: 5}`:           "token cannot be a JSON number",
		`command: "notify-send"`:                  "notify.command cannot be",
	} {
		write(w.home(".clawtriage/config.json5"), "{notify: {"+section+"}}")
		wantText(t, w.start("status").wait(1), want)
	}
}

func TestSetupCheckSendsATestMessageOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.uninstall("claude", "codex")
	bot := w.telegram()
	w.start("setup", "check").wait(1) // nothing is scheduled
	wantAlerts(t, bot)
	w.start("setup", "check", "--notify").wait(1)
	wantAlerts(t, bot, "test")
}

func TestSetupCheckKeepsAWebhookSecret(t *testing.T) {
	t.Parallel()
	w, secret := cronWorld(t), strings.ToLower(rand.Text())
	w.uninstall("claude", "codex")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.URL.Path, http.StatusNotFound)
	}))
	defer server.Close()
	w.configure(map[string]any{"notify.webhook": map[string]any{"url": server.URL + "/in/" + secret}})
	if out := w.start("setup", "check", "--notify").wait(1); !strings.Contains(out, "Cannot POST") || strings.Contains(out, secret) {
		t.Errorf("want the refusal without the secret:\n%s", out)
	}
}

func TestWatchTakesUpASavedConfig(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true, Fix: true})
	p := w.start("watch", "--repair")
	w.launch(1)
	write(w.home(".clawtriage/config.json5"), "{notifi: {}}")
	w.awaitOutput(p, "the earlier config stays in force")
	bot := w.telegram()
	w.await("the first poll", func() bool { polls, _ := bot.Polls(); return polls > 0 })
	w.release(1)
	w.awaitMessage(bot, "is repaired")
	w.wantLaunches(1)
}
