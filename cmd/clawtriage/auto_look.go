package main

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// This file shows what is stored of tasks. It changes nothing.

// tailLines is how many lines tail shows unless told.
const tailLines = 20

func (c call) taskStatus() error {
	store := c.tasks.Store
	if len(c.args) == 1 {
		t, err := store.Find(c.args[0])
		if err != nil {
			return err
		}
		shown := store.AsItStands(t)
		c.printTask(shown)
		if shown.State == task.Queued && t.State.Active() {
			c.warnIfNothingRuns()
		}
		return nil
	}
	// What can be read is shown, and the rest is the error.
	tasks, err := store.All(c.in.Name())
	for i, t := range tasks {
		tasks[i] = store.AsItStands(t)
	}
	c.screen.JSON(display.ListTasks(tasks...))
	if len(tasks) == 0 {
		c.screen.Say("No tasks for %s.", c.in.StateDir)
	}
	hasEnded := func(t task.Task) bool { return t.State.Ended() }
	listRecent(c.app, "ended tasks", tasks, hasEnded, c.isOn("all"), c.screen.Tasks)
	return err
}

func (c call) ledger() error {
	period, err := task.ParsePeriod(append(c.args, string(task.All))[0])
	if err != nil {
		return err
	}
	// What can be read is shown, and the rest is the error.
	tasks, err := c.tasks.Store.All(c.in.Name())
	ledger := task.LedgerOf(tasks, period, time.Now())
	c.screen.JSON(ledger)
	c.screen.Ledger(ledger)
	return err
}

func (c call) inspect(t task.Task) error {
	t = c.tasks.Store.AsItStands(t)
	audit, err := guard.ReadAudit(c.tasks.Store.Path(t.ID, "audit.jsonl"))
	c.screen.JSON(struct {
		display.TaskSummary
		Spec    task.Spec     `json:"spec"`
		Plan    *task.Plan    `json:"plan"`
		Recent  []task.Turn   `json:"recentTurns"`
		History []task.Entry  `json:"history"`
		Audit   []guard.Entry `json:"audit"`
	}{display.SummarizeTask(t), t.Spec, t.Plan, display.List(t.Recent), t.History, display.List(audit)})
	c.screen.Task(t, c.tasks.Store.Path(t.ID))
	c.screen.Audit(audit)
	return err
}

func (c call) logs(t task.Task) error { return c.printLog(t, math.MaxInt) }

func (c call) tail(t task.Task) (err error) {
	n := tailLines
	if len(c.args) > 1 {
		if n, err = strconv.Atoi(c.args[1]); err != nil || n < 1 {
			return fmt.Errorf("%q is not a number of lines", c.args[1])
		}
	}
	return c.printLog(t, n)
}

func (c call) printLog(t task.Task, last int) error {
	lines, err := c.tasks.Store.Lines(t.ID)
	if err != nil {
		return err
	}
	lines = lines[max(len(lines)-last, 0):]
	c.screen.JSON(struct {
		ID    task.ID     `json:"id"`
		Lines []task.Line `json:"lines"`
	}{t.ID, lines})
	if len(lines) == 0 {
		c.screen.Say("Task %s is %s, and has logged nothing.", t.ID, t.State)
	}
	c.screen.TaskLog(lines)
	return nil
}
