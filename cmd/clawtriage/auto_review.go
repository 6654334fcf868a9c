package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// wordCommand is a command only alone or before an ID, so run's arguments begin with one, if there are any.
// Otherwise its name is the first word of a goal.
func (a *app) wordCommand(use, short string, need access, run func(call, *taskflags.Flags) error) *cobra.Command {
	cmd := a.flagCommand(use, short, toReport, func(c call, flags *taskflags.Flags) error {
		need, run := need, run
		if len(c.args) > 0 {
			if _, err := c.tasks.Store.Find(c.args[0]); !taskflags.BeginsWithID(c.args, err == nil) {
				need, run = toAct, call.startWithName
			}
		}
		return a.with(need, func(c call) error { return run(c, flags) })(c.cmd, c.args)
	})
	cmd.ValidArgsFunction = a.completeTask
	if cmd.Name() != "continue" {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	}
	return cmd
}

func (c call) startWithName(flags *taskflags.Flags) error {
	return c.startTask(c.builder().Spec(taskflags.Start, append([]string{c.cmd.Name()}, c.args...), flags))
}

// ownTask is findTask for a command that changes the task or its folder.
func (c call) ownTask(id []string, orNewest bool) (task.Task, error) {
	t, err := c.findTask(id, orNewest)
	if err == nil && t.Installation != c.in.Name() {
		err = fmt.Errorf("task %s belongs to another installation; add --state-dir %s", t.ID, t.Installation)
	}
	return t, err
}

// idHere stands in for a missing ID with the newest task in the current folder, if there is one.
func (c call) idHere() []string {
	if len(c.args) > 0 {
		return c.args
	}
	all, _ := c.tasks.Store.All(c.in.Name()) // findTask reports that
	here, _ := os.Getwd()                    // a folder that is gone has no task
	for _, t := range all {
		if t.Spec.Dir == osutil.Resolve(here) {
			return []string{string(t.ID)}
		}
	}
	return nil
}

func (a *app) diffCommand() *cobra.Command {
	cmd := a.wordCommand("diff [ID]", "Show what a task changed", toRead, call.diff)
	cmd.Flags().Bool("stat", false, "only count the lines of each file")
	return cmd
}

func (c call) diff(*taskflags.Flags) error {
	t, err := c.findTask(c.idHere(), true)
	if err = errors.Join(err, arguments(0, 1)(c.cmd, c.args)); err != nil {
		return err
	}
	reader := runner.Local
	if c.chat != nil {
		reader = runner.Remote
	}
	diffs, err := c.tasks.Diff(c.cmd.Context(), t, reader)
	if err != nil {
		return err
	}
	c.screen.JSON(struct {
		ID    task.ID           `json:"id"`
		Files []runner.FileDiff `json:"files"`
	}{t.ID, display.List(diffs)})
	c.screen.TaskDiff(t, diffs, c.isOn("stat"))
	return nil
}

func (c call) undo(*taskflags.Flags) error {
	id := c.idHere()
	t, err := c.ownTask(id, true)
	if err == nil && len(id) == 0 && c.chat == nil {
		err = fmt.Errorf("no task has worked in this folder; to undo the one in %s, run: clawtriage auto undo %s", t.Spec.Dir, t.ID)
	}
	if err = errors.Join(err, arguments(0, 1)(c.cmd, c.args)); err != nil {
		return err
	}
	if c.isOn("dry-run") {
		return errors.New("undo has no --dry-run; see what it would put back with: clawtriage auto diff --stat")
	}
	done, err := c.tasks.Undo(c.cmd.Context(), t, func(plan runner.Undone) bool {
		if !c.canAsk() {
			return true
		}
		c.screen.Note("Task %s worked in %s.\nTo put back: %s\nTo remove: %s", t.ID, t.Spec.Dir,
			cmp.Or(strings.Join(plan.PutBack, ", "), "nothing"), cmp.Or(strings.Join(plan.Removed, ", "), "nothing"))
		for _, line := range plan.Git {
			c.screen.Note("Git: %s", line)
		}
		return prompt.Consent(c.cmd.Context(), c.screen, "Undo it?")
	})
	if err == nil {
		c.screen.JSON(done)
		c.screen.TaskUndone(t, done)
	}
	return err
}

func (c call) say(*taskflags.Flags) error {
	if err := arguments(2, math.MaxInt)(c.cmd, c.args); err != nil {
		return err
	}
	t, err := c.ownTask(c.args, false)
	note, noteErr := c.readNote(c.args[1:])
	if err := errors.Join(err, noteErr); err != nil {
		return err
	}
	if t, err = c.tasks.Store.Say(t.ID, note); err == nil {
		c.screen.JSON(display.ListTasks(t))
		c.screen.Say("Task %s is %s, and gets the note with its next turn.", t.ID, t.State)
	}
	return err
}

func (c call) followUp(flags *taskflags.Flags) error {
	if err := arguments(2, math.MaxInt)(c.cmd, c.args); err != nil {
		return fmt.Errorf("%w; to go on with the same goal, use auto resume", err)
	}
	t, err := c.ownTask(c.args, false)
	if err != nil {
		return err
	}
	if !t.State.Ended() {
		return fmt.Errorf("task %s is %s; give it a note with: clawtriage auto say %[1]s TEXT", t.ID, t.State)
	}
	return c.startTask(c.builder().Continuing(t, c.args[1:], flags))
}
