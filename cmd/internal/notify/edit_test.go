package notify

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

func TestEditsCoalesceAndYield(t *testing.T) {
	t.Parallel()
	bot := notifytest.NewTelegram(t)
	h, in := scratch(t, fmt.Sprintf("telegram: {chat: 1, token: %q, baseUrl: %q}", bot.Token, bot.URL))
	outbox := Open(h)
	deliver(t, h, in, "progress", "same")
	for i := range 5 {
		must(0, outbox.Revise(in, EventID(in, "progress"), fmt.Sprint("step ", i), false))
	}
	must(0, outbox.Revise(in, EventID(in, "progress"), "last", true))
	must(0, outbox.Revise(in, EventID(in, "progress"), "too late", false))
	must(0, outbox.Revise(in, EventID(in, "same"), "same", true))
	deliver(t, h, in, "question")
	var got []string
	for _, c := range bot.Calls() {
		got = append(got, c.Text)
	}
	if want := []string{"progress", "same", "question", "last", "same"}; !slices.Equal(got, want) {
		t.Errorf("sent %q, want %q", got, want)
	}
	if slices.ContainsFunc(must(outbox.List()), Message.stale) {
		t.Error("an edit is left over")
	}

	must(0, outbox.Withdraw(EventID(in, "question"), "spent"))
	bot.Refuse(notifytest.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 60})
	deliver(t, h, in)
	if left := deliver(t, h, in, "closing"); len(left) > 0 || bot.Showing("spent").Text != "" {
		t.Errorf("while an edit has to wait, %+v is undelivered and the chat shows %+v", left, bot.Showing("spent"))
	}
}

func TestEditsArePaced(t *testing.T) {
	t.Parallel()
	bot := notifytest.NewTelegram(t)
	h, in := scratch(t, fmt.Sprintf("telegram: {chat: 1, token: %q, baseUrl: %q}", bot.Token, bot.URL))
	outbox, courier, now := Open(h), NewCourier(h, in, func(string) {}), time.Now()
	courier.now = func() time.Time { return now }
	after := func(d time.Duration, want ...string) {
		t.Helper()
		before := len(bot.Calls())
		now = now.Add(d)
		must(0, courier.Deliver(t.Context()))
		var got []string
		for _, c := range bot.Calls()[before:] {
			got = append(got, c.Text)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("after %s, sent %q, want %q", d, got, want)
		}
	}
	revise := func(name, text string, final bool) { must(0, outbox.Revise(in, EventID(in, name), text, final)) }
	for _, name := range []string{"a", "b"} {
		must(0, outbox.Post(in, Event{ID: EventID(in, name), Text: name}))
		after(time.Millisecond, name)
		revise(name, name+"1", false)
	}
	after(editGap - time.Second)
	after(time.Second, "a1") // one edit in a gap, however many messages wait
	revise("a", "a2", false)
	after(editGap, "b1")
	revise("a", "a3", false)
	after(editGap, "a3")

	revise("a", "last", true) // needs no gap, but waits as long as Telegram asks
	bot.Refuse(notifytest.Refusal{Status: http.StatusTooManyRequests, RetryAfter: 60})
	after(0, "last")
	after(59 * time.Second)
	after(time.Second, "last")
	after(time.Hour)
}

func TestOnlyOurOwnBotIsPolled(t *testing.T) {
	t.Parallel()
	for config, own := range map[string]bool{
		`{channels: {telegram: {botToken: "2:other"}}}`:                 true,
		`{channels: {telegram: {botToken: "1:older"}}}`:                 false,
		`{channels: {telegram: {accounts: {b: {botToken: "1:ours"}}}}}`: false,
		`{channels: {telegram: {tokenFile: "~/token"}}}`:                false,
		`{channels: {telegram: {botToken: "2:other"`:                    true,
		`{channels: {telegram: {botToken: "1:ours"`:                     false,
		`{channels: {telegram: {tokenFile: "~/token"`:                   false,
		`{channels: {telegram: {botToken: "${BOT}"`:                     false,
	} {
		h, in := scratch(t, `telegram: {chat: 1, token: "1:ours"}`, "openclaw.json", config, "token", "1:ours\n", ".env", "BOT=1:ours\n")
		if _, got := OwnBot(h, in); got != own {
			t.Errorf("with %s, own = %t", config, got)
		}
	}
}
