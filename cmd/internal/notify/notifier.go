package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Name is a notifier's key in the config.
type Name string

// The notifiers.
const (
	Telegram Name = "telegram"
	Slack    Name = "slack"
	Discord  Name = "discord"
	Webhook  Name = "webhook"
	Command  Name = "command"
)

const (
	sendTimeout = 15 * time.Second
	maxReason   = 300
)

// A sender delivers one message, and returns the service's id for it, if any.
// An error is worth another try unless it is a permanent *refusal.
type sender func(context.Context, Message) (receipt string, err error)

// A refusal is a service's answer other than yes.
type refusal struct {
	text      string
	permanent bool
	wait      time.Duration // as the service asked
	movedTo   int64         // the supergroup that a Telegram group has become
}

func (r *refusal) Error() string { return r.text }

// An access is where notifiers find their credentials.
type access struct {
	home *home.Home
	in   *openclaw.Installation
}

// prepare reads a notifier's credentials as they are now, without using the network.
var prepare = map[Name]func(access) (sender, error){
	Telegram: access.telegram, Slack: access.slack, Discord: access.discord, Webhook: access.webhook, Command: access.command,
}

// notifiers lists those that are configured, and Telegram in any case if there is a chat to answer in.
func notifiers(h *home.Home, chat bool) []Name {
	c := h.Config.Notify
	configured := map[Name]bool{
		Telegram: c.Telegram != nil || chat, Slack: c.Slack != nil, Discord: c.Discord != nil,
		Webhook: c.Webhook != nil, Command: len(c.Command) > 0,
	}
	return slices.DeleteFunc([]Name{Telegram, Slack, Discord, Webhook, Command}, func(n Name) bool { return !configured[n] })
}

// Names lists the notifiers that are configured.
func Names(h *home.Home) []Name { return notifiers(h, false) }

// Enabled reports whether any notifier is configured.
func Enabled(h *home.Home) bool { return len(Names(h)) > 0 }

func (a access) send(ctx context.Context, name Name, m Message) (string, error) {
	send, err := prepare[name](a)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	receipt, err := send(ctx, m)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s", sendTimeout)
	}
	return receipt, err
}

// A Probe is the state of one notifier. Problem is "" if it is usable.
type Probe struct{ Name, Remark, Problem, Fix string }

// Check probes each configured notifier. With send it delivers a test message
// now, past the outbox; without, it uses no network.
func Check(ctx context.Context, h *home.Home, in *openclaw.Installation, send bool) []Probe {
	all, a, now := Names(h), access{h, in}, time.Now().UTC()
	test := Event{
		ID: EventID(in, now.String()), Kind: "test", Time: now,
		Text: in.Redact(Origin(in) + ": this is a test. Alerts will arrive here."),
	}
	probes := make([]Probe, len(all))
	var wg sync.WaitGroup
	for i, name := range all {
		wg.Go(func() {
			_, err := prepare[name](a)
			if err == nil && send {
				_, err = a.send(ctx, name, Message{Event: test})
			}
			if name == Telegram {
				probes[i].Remark = a.buttons()
			}
			probes[i].Name = string(name)
			if err != nil {
				probes[i].Problem = in.Excerpt(err.Error(), maxReason)
				probes[i].Fix = fmt.Sprintf("check notify.%s in %s: %s", name, h.Path("config.json5"), needs[name])
			}
		})
	}
	wg.Wait()
	return probes
}

var needs = map[Name]string{
	Telegram: "it needs a valid token, and a chat in which you have started or added the bot",
	Slack:    "it needs a live webhook, or a token with chat:write and a channel that the bot has joined",
	Discord:  "it needs a live webhook, or a token and a channel in which the bot may send messages",
	Webhook:  "the url must be reachable and answer a POST with a 2xx status",
	Command:  "the program must exist and exit 0; give its absolute path",
}
