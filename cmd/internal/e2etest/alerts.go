//go:build unix

package e2etest

import (
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

// AwaitMessage waits until the chat shows a message with text.
func (w *World) AwaitMessage(bot *notifytest.Telegram, text string) (m notifytest.Message) {
	w.T.Helper()
	w.Await("a message with "+text, func() bool { m = bot.Showing(text); return m.Text != "" })
	return m
}

// Telegram turns notifications on.
func (w *World) Telegram() *notifytest.Telegram {
	bot := notifytest.NewTelegram(w.T)
	w.Configure(map[string]any{"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL}})
	return bot
}

// WantAlerts takes a phrase of each message that arrived.
func WantAlerts(t *testing.T, bot *notifytest.Telegram, phrases ...string) {
	t.Helper()
	texts := bot.Texts()
	if len(texts) != len(phrases) {
		t.Fatalf("got %q, want %q", texts, phrases)
	}
	for i, phrase := range phrases {
		WantText(t, texts[i], phrase)
	}
}
