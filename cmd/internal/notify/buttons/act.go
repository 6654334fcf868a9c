package buttons

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const maxAnswer = 300

var taskEvents = map[notify.Action]task.Event{notify.Approve: task.Approve, notify.Deny: task.Deny, notify.Stop: task.Stop}

// handle acts on a press, and answers it.
func (c *Collector) handle(ctx context.Context, bot notify.Bot, p notify.Press) error {
	if !slices.Contains(c.home.Config.Notify.Telegram.Pressers(), p.From.ID) {
		_ = bot.Answer(ctx, p, "You may not use these buttons.") // a stranger cannot make us write to the chat
		return nil
	}
	outbox, text := notify.Open(c.home), "Nothing was done: this button is not known."
	m, action, err := outbox.Pressed(p.Data)
	if action != "" {
		text, err = c.act(m, action, fmt.Sprint("Telegram user ", p.From.ID))
	}
	if err != nil {
		text = "Nothing was done: " + c.in.Excerpt(err.Error(), maxAnswer) + "."
	}
	if bot.Answer(ctx, p, text) == nil {
		return nil
	}
	answer := notify.Event{
		ID: notify.EventID(c.in, "press "+p.ID), Kind: "answer", Subject: m.Event.Subject, Time: time.Now().UTC(), Text: text,
		Telegram: notify.Extras{Only: true},
	}
	if action != "" {
		answer.Telegram.Chat, answer.Telegram.Topic = m.Event.Telegram.Chat, m.Event.Telegram.Topic
	}
	return outbox.Post(c.in, answer)
}

// act changes only a store. The worker of whichever installation it concerns does the rest.
func (c *Collector) act(m notify.Message, action notify.Action, by string) (answer string, err error) {
	offer, id := m.Event.Telegram.Offer, m.Event.Subject
	switch action {
	case notify.Repair:
		request := incident.Request{By: by, Grant: c.home.Config.Notify.Telegram.Grant, Revision: offer.Revision}
		_, err = incident.Open(c.home).RequestRepair(incident.ID(id), request)
		return "Incident " + id + " is queued for one repair. You will be told the outcome, or what stands in the way.", err
	case notify.Dismiss:
		_, err = incident.Open(c.home).DismissRevision(incident.ID(id), offer.Revision, by)
		return "Incident " + id + " is dismissed.", err
	}
	t, err := task.Open(c.home).Steer(task.ID(id), task.Order{Event: taskEvents[action], By: by, Question: offer.Question})
	return "Task " + id + ": " + t.Reason + ".", err
}
