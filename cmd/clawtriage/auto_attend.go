package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const operator = "the operator"

// pauseLimit bounds the wait for a paused task's turn to end.
const pauseLimit = time.Minute

func (c call) printTask(t task.Task) {
	c.screen.JSON(display.ListTasks(t))
	c.screen.TaskChanged(t)
}

// warnIfNothingRuns says nothing in chat, where every reply has this warning.
func (c call) warnIfNothingRuns() {
	if c.chat == nil && !liveness.Read(c.home, c.in).Running() {
		c.screen.Warn("neither watch nor a scheduled once is running, " +
			"so the task waits until you run " + c.command("once") + " or " + c.command("watch"))
	}
}

// echo shows progress on stderr, turns always. names tell tasks apart, if there are several.
func (c call) echo(verbose task.Level, names map[task.ID]string) {
	c.tasks.Store.Echo = func(id task.ID, line task.Line) {
		if line.Level <= max(verbose, task.PerTurn) {
			c.screen.TaskLine(names[id], line)
		}
	}
}

// attendChain attends a task and those that follow it, and fails unless all are done.
func (c call) attendChain(t task.Task) (err error) {
	allDone := true
	var chain []task.Task
	for {
		c.echo(t.Spec.Verbose, nil)
		c.screen.Note("Task %s: %s in %s", t.ID, t.Agent(), t.Spec.Dir)
		t, err = c.attend(t, prompt.Attended(c.screen))
		chain, allDone = append(chain, t), allDone && t.State == task.Done
		c.screen.TaskChanged(t)
		// After Ctrl-C too, so that a follow-up is paused and not left to run.
		if t.Next == "" || (err != nil && c.cmd.Context().Err() == nil) {
			break
		}
		if t, err = c.tasks.Store.Get(string(t.Next)); err != nil {
			break
		}
	}
	c.screen.JSON(display.ListTasks(chain...))
	return cmp.Or(err, failUnless(allDone))
}

// attend works on one task in the foreground, where chat can follow and steer it.
func (c call) attend(t task.Task, prompt bool) (_ task.Task, err error) {
	ctx := c.cmd.Context()
	daemon.WithChat(ctx, c.tasks, t.ID, c.screen.Aside, func() { t, err = c.runToEnd(ctx, t, prompt) })
	return t, err
}

// runToEnd takes a task to its end. Ctrl-C pauses it, and other signals leave it to once or watch.
func (c call) runToEnd(ctx context.Context, t task.Task, prompt bool) (task.Task, error) {
	var asking sync.WaitGroup
	stopAsking := func() {}
	after, err := c.tasks.Attend(ctx, t.ID, func(t task.Task) {
		stopAsking()
		asking.Wait()
		c.screen.TaskAsks(t, strings.Contains(t.Reason, t.Question.Text))
		if prompt {
			question, stop := context.WithCancel(ctx)
			stopAsking = stop
			asking.Go(func() { defer stop(); c.ask(question, t) })
		}
	})
	stopAsking()
	asking.Wait()
	if after.ID != "" {
		t = after
	}
	switch {
	case ctx.Err() == nil || t.State.Ended():
		return t, err
	case !strings.HasPrefix(context.Cause(ctx).Error(), os.Interrupt.String()): // the cause names the signal
		return t, errors.New("interrupted; once or watch goes on with the task, as does: clawtriage auto resume " + string(t.ID))
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), pauseLimit)
	defer stop()
	if after, err = c.tasks.Steer(ctx, t.ID, task.Order{Event: task.Pause, By: "Ctrl-C"}); err != nil {
		return t, err
	}
	return after, nil
}

func (c call) ask(ctx context.Context, t task.Task) {
	yes, answered := prompt.YesOrNo(ctx, c.screen, "Approve?")
	if !answered {
		return
	}
	order := task.Order{Event: task.Deny, By: operator, Question: t.Question.Number}
	if yes {
		order.Event = task.Approve
	}
	if _, err := c.tasks.Steer(ctx, t.ID, order); err != nil {
		c.screen.Warn(err.Error())
	}
}
