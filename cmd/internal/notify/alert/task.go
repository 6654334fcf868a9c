package alert

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

// told is how far a task has been reported. It is saved after the messages
// are posted, and the outbox drops those that a kill or a race repeats.
type told struct {
	Started  bool      `json:"started"`
	Progress bool      `json:"progress"`
	Question int       `json:"question"` // whose buttons are still up
	Paused   time.Time `json:"paused,omitzero"`
	Ended    bool      `json:"ended"`
	Reopened int       `json:"reopened,omitempty"` // as the task's, when the rest was told
}

func (a *Alerter) reportTasks() error {
	store, lanes := task.Open(a.home), []queue.Lane{queue.Open, queue.Working}
	stamp := stableStamp(store.LaneDir(queue.Settled))
	if stamp == "" || stamp != a.settledTasks {
		lanes = append(lanes, queue.Settled)
	}
	var tasks []task.Task // whoever runs tasks names the damaged ones
	if a.only == "" {
		tasks, _ = store.All(a.in.Name(), lanes...)
	} else if t, err := store.Get(string(a.only)); err == nil {
		tasks = append(tasks, t)
	}
	var m memory
	if _, err := home.LoadOrRebuild(a.path, format, &m, nil); err != nil {
		return err
	}
	var errs []error
	for _, t := range slices.Backward(tasks) {
		errs = append(errs, a.reportTask(store, t, m.since(t.Changed(), time.Now())))
	}
	err := errors.Join(errs...)
	if err == nil {
		a.settledTasks = stamp
	}
	return err
}

func (a *Alerter) reportTask(store *task.Store, t task.Task, since time.Time) error {
	chat := chatOf(t.Spec.Chat)
	if chat.Chat == "" && !notify.Enabled(a.home) {
		return nil
	}
	var before told
	// In a folder of its own, since the task's is swept of drafts when the task ends.
	file, err := home.LoadOrRebuild(store.Path(t.ID, "chat", "told.json"), format, &before, a.tell.Warn)
	if before.Reopened < t.Reopened {
		before = told{Reopened: t.Reopened}
	}
	if err != nil || before.Ended {
		return err
	}
	// Skip a task that stopped before notifications were on, unless a chat expects to hear of it.
	stopped := t.State.Ended() || t.State == task.Paused
	expected := before.Started || chat.Chat != ""
	if stopped && !expected && t.Changed().Before(since) {
		return nil
	}
	// Read again, so that it is no older than what another process has told of it.
	if t, err = store.Get(string(t.ID)); err != nil {
		return err
	}
	s := taskUpdate{
		in: a.in.Reload(), outbox: notify.Open(a.home), task: t, chat: chat, told: before,
		telegram: a.home.Config.Notify.Telegram != nil,
	}
	s.start()
	if err := s.progress(store); err != nil {
		return err
	}
	if err := errors.Join(s.question(), s.pauseOrEnd()); err != nil {
		return err
	}
	if err := s.outbox.Post(s.in, s.events...); err != nil {
		return err
	}
	return file.Save(s.told)
}

// target is how OpenClaw names a Telegram chat, such as telegram:-100123:topic:7.
var target = lazyregexp.MustCompile(`^(?:[a-z]+:)*(-?\d+)(?::(?:topic:)?(\d+))?$`)

// chatOf addresses the Telegram chat that a task was started from, if any.
func chatOf(c task.Chat) (e notify.Extras) {
	if m := target.FindStringSubmatch(c.To); m != nil && c.Channel == string(notify.Telegram) {
		e.Chat = config.ChatID(m[1])
		e.Topic, _ = strconv.ParseInt(m[2], 10, 64) // 0 is none
	}
	return e
}

// A taskUpdate is what is new to tell of one task.
type taskUpdate struct {
	in       *openclaw.Installation
	outbox   *notify.Outbox
	task     task.Task
	chat     notify.Extras
	told     told
	telegram bool // has a notifier
	events   []notify.Event
}

func (s *taskUpdate) id(key string) string {
	if s.told.Reopened > 0 {
		key += fmt.Sprint(" again ", s.told.Reopened)
	}
	return notify.EventID(s.in, "task "+string(s.task.ID)+" "+key)
}

func (s *taskUpdate) add(key, kind string, when time.Time, text string, extras notify.Extras) {
	extras.Chat, extras.Topic = s.chat.Chat, s.chat.Topic
	s.events = append(s.events, notify.Event{
		ID: s.id(key), Kind: "task-" + kind, Subject: string(s.task.ID), Time: when, Text: text, Telegram: extras,
	})
}

func (s *taskUpdate) announce(text string) string {
	return fmt.Sprintf("%s: task %s %s", notify.Origin(s.in), s.task.ID, text)
}

func taskOffer(question int, actions ...notify.Action) notify.Extras {
	return notify.Extras{Offer: &notify.Offer{Command: "/automode", Question: question, Actions: actions}}
}

// start says nothing of a task that is already over, whose last message says it all.
func (s *taskUpdate) start() {
	if !s.told.Started && !s.task.State.Ended() {
		s.add("start", "started", s.task.Created, s.announce(startText(s.task)), taskOffer(0, notify.Stop))
		s.told.Started = true
	}
}

func (s *taskUpdate) progress(store *task.Store) error {
	t := s.task
	if s.chat.Chat == "" && !s.telegram {
		return nil
	}
	lines, err := store.Tail(t.ID)
	if err != nil {
		return err
	}
	text := progressText(store.AsItStands(t), lines)
	if s.told.Progress {
		return s.outbox.Revise(s.in, s.id("progress"), text, t.State.Ended())
	}
	// A task that was over before it was seen gets one only for the lines that were asked for.
	if !t.State.Ended() || t.Spec.Verbose > task.Lifecycle {
		s.add("progress", "progress", t.Created, text, notify.Extras{Only: true, Silent: true})
		s.told.Progress = true
	}
	return nil
}

func (s *taskUpdate) question() error {
	t, number := s.task, 0
	if t.Question != nil {
		number = t.Question.Number
	}
	if number == s.told.Question {
		return nil
	}
	if s.told.Question != 0 {
		if err := s.outbox.Withdraw(s.id(fmt.Sprint("question ", s.told.Question)), "No longer waiting for this answer."); err != nil {
			return err
		}
	}
	s.told.Question = number
	if number != 0 {
		answers := taskOffer(number, notify.Approve, notify.Deny, notify.Stop)
		s.add(fmt.Sprint("question ", number), "question", t.Changed(), s.announce(questionText(t)), answers)
	}
	return nil
}

func (s *taskUpdate) pauseOrEnd() error {
	t := s.task
	switch {
	case t.State.Ended() && t.Files.Recording && !t.Closed: // in a moment its files are known
	case t.State == task.Paused && !t.Changed().Equal(s.told.Paused):
		s.told.Paused = t.Changed()
		s.add(fmt.Sprint("pause ", t.Changed().UnixNano()), string(t.State), t.Changed(), s.announce(outcomeText(t)), notify.Extras{})
	case t.State.Ended():
		s.told.Ended = true
		s.add("end", string(t.State), t.Changed(), s.announce(outcomeText(t)), notify.Extras{})
		return s.outbox.Withdraw(s.id("start"), "It has ended.")
	}
	return nil
}
