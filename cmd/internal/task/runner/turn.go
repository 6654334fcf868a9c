package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	// maxReason bounds what an agent's words may take of a task's reason.
	maxReason = 1000
	// leastRepeats is the fewest turns that show a task to be stuck: the second is the first whose folder is looked at.
	leastRepeats = 3
)

// turn takes one turn at the goal, and obeys its sentinel.
func (w *worker) turn(ctx context.Context) error {
	t := w.now()
	number := t.Turns
	if !t.Thread.Open {
		number++
	}
	j := w.mainJob(number, w.turnPrompt(t, number))
	r, err := w.take(ctx, j)
	if err != nil {
		return err
	}
	var said Sentinel
	if replied(r) {
		said = findSentinel(r.Reply, w.in.Redact(j.prompt)) // as an echo of it would be redacted
	}
	repeats, notesRead := w.countRepeats(ctx, t, r, said), len(t.Notes)
	// The turn's end and its effect are stored together, so a crash repeats neither.
	return w.change(func(t *task.Task) error {
		t.Repeats, t.Check.Accepted = repeats, false
		t.Thread.Open = false
		if replied(r) {
			t.Failures, t.Feedback, t.Notes = 0, "", t.Notes[notesRead:]
		} else {
			t.Failures++
		}
		switch {
		case !t.State.Active():
			return nil
		case w.spec.DryRun && (replied(r) || r.Outcome == agent.Denied):
			return t.Apply(task.Complete, "a dry run of one turn: no tool was executed, and nothing was verified")
		case r.CostCapped:
			return t.Apply(task.Cap, w.overBudget())
		}
		return w.obey(t, said)
	})
}

// countRepeats takes the task as it was before the turn. Turns on a schedule are meant to repeat.
func (w *worker) countRepeats(ctx context.Context, before task.Task, r agent.Result, said Sentinel) task.Repeats {
	isScheduled := w.spec.Mode == task.Interval || (said.Kind == Reschedule && w.spec.Mode != task.GoalOnly)
	words := func(reply string) string { return strings.Join(strings.Fields(strings.ToLower(reply)), " ") }
	if !replied(r) || isScheduled || words(redact.Clip(r.Reply, maxKeptReply)) != words(before.Thread.Reply) {
		return task.Repeats{}
	}
	now := task.Repeats{Turns: 2, Stamp: w.folderStamp(ctx)}
	if now.Stamp == before.Repeats.Stamp {
		now.Turns = before.Repeats.Turns + 1
	}
	return now
}

func (w *worker) obey(t *task.Task, said Sentinel) error {
	text, delay := redact.Clip(said.Text, maxReason), time.Duration(0)
	switch {
	case said.Kind == Complete && len(t.Notes) > 0 && t.Turns < w.spec.MaxTurns:
		t.Feedback = "You reported completion before you had seen the operator's note. Act on it first."
		return nil
	case said.Kind == Complete && w.spec.Verify == "" && len(w.spec.Protect) == 0:
		return t.Apply(task.Complete, cmp.Or(text, "the agent says that the goal is met")+caveats(*t))
	case said.Kind == Complete:
		t.Claimed = &text
		return nil
	case said.Kind == Escalate:
		return w.ask(t, w.request(*t, said, cmp.Or(text, "the agent gave no reason")))
	case w.spec.Mode == task.Interval:
		delay, text = w.spec.Interval, ""
	case said.Kind == Reschedule && w.spec.Mode == task.GoalOnly:
		t.Feedback = "This task cannot be rescheduled. Go on now."
	case said.Kind == Reschedule:
		delay = said.Delay
		if text != "" {
			t.Feedback = "The wait that you asked for is over. Your note was:\n" + quote(text)
		}
	}
	return w.wait(t, delay, text)
}

// wait schedules the next turn, unless there could be none.
func (w *worker) wait(t *task.Task, delay time.Duration, note string) error {
	switch {
	case delay == 0, t.Turns >= w.spec.MaxTurns, t.Failures >= w.spec.Autonomy.Patience():
		return nil
	case t.Elapsed+delay >= w.spec.MaxDuration:
		return t.Apply(task.Cap, fmt.Sprintf("the duration cap of %s would be reached by waiting %s", w.spec.MaxDuration, delay))
	}
	t.Elapsed, t.Due = t.Elapsed+delay, time.Now().UTC().Add(delay)
	reason := "the next turn is in " + delay.String()
	if note != "" {
		reason += ": " + note
	}
	return t.Apply(task.Wait, reason)
}
