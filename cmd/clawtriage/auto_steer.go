package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// maxNote bounds what the operator adds to an answer.
const maxNote = 8 << 10

func (a *app) steerTaskCommand(event task.Event, short string) *cobra.Command {
	use, most, need := string(event)+" [ID]", 1, toAct
	switch event {
	case task.Approve, task.Deny:
		use, most = use+" [NOTE]", math.MaxInt
	case task.Stop, task.Pause:
		need = toRecord
	}
	var caps *taskflags.Flags
	cmd := a.taskCommand(use, short, most, need, func(c call) error { return c.steer(event, caps) })
	if need == toAct {
		cmd.Flags().Bool("detach", false, "leave the task to once or watch")
	}
	if event == task.Resume {
		caps = taskflags.NewCapFlags(cmd.Flags())
	}
	cmd.ValidArgsFunction = a.completeTask
	return cmd
}

// steer gives the order, and attends a task that it leaves with nobody at work on it. caps may be nil.
func (c call) steer(event task.Event, caps *taskflags.Flags) error {
	id := c.args[:min(len(c.args), 1)]
	if (event == task.Approve || event == task.Deny) && len(id) > 0 && len(strings.Fields(id[0])) > 1 {
		id = nil // a quoted note
	}
	note, err := c.readNote(c.args[len(id):])
	if err != nil {
		return err
	}
	t, err := c.ownTask(id, caps.HasCaps())
	if err == nil && caps.HasCaps() {
		err = c.recap(t, caps)
	}
	if err != nil {
		return err
	}
	if t, err = c.tasks.Steer(c.cmd.Context(), t.ID, task.Order{Event: event, By: operator, Note: note}); err != nil {
		return err
	}
	unattended := (t.State == task.Queued || t.State.Active()) && !t.Attended()
	if unattended && !c.isOn("detach") && !t.Spec.Detached {
		return c.attendChain(t)
	}
	c.printTask(t)
	if unattended && t.State == task.Queued {
		c.warnIfNothingRuns()
	}
	return nil
}

// readNote joins and redacts the operator's words.
func (c call) readNote(words []string) (string, error) {
	note := strings.Join(words, " ")
	if len(note) > maxNote {
		return "", fmt.Errorf("the note is over %d KiB; put the detail in a file, and name the file", maxNote>>10)
	}
	return c.in.Redact(note), nil
}

func (c call) recap(t task.Task, caps *taskflags.Flags) error {
	spec, err := c.builder().Recapped(t, caps)
	if err == nil {
		_, err = c.tasks.Store.Recap(t.ID, c.in, spec, operator)
	}
	return err
}

// findTask returns the task that args name, or else the only open one. If none is open, orNewest allows the newest.
func (c call) findTask(args []string, orNewest bool) (task.Task, error) {
	if len(args) > 0 {
		return c.tasks.Store.Find(args[0])
	}
	all, err := c.tasks.Store.All(c.in.Name())
	open := slices.DeleteFunc(slices.Clone(all), func(t task.Task) bool { return t.State.Ended() })
	switch {
	case err != nil:
		return task.Task{}, err
	case len(open) == 1:
		return open[0], nil
	case len(open) > 1:
		return task.Task{}, fmt.Errorf("%d tasks are open, so give an id; clawtriage auto status lists them", len(open))
	case orNewest && len(all) > 0:
		return all[0], nil
	case orNewest:
		return task.Task{}, errors.New("there is no task yet; start one with: clawtriage auto GOAL")
	}
	return task.Task{}, errors.New("no task is open")
}

func (a *app) completeTask(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if h, in, err := a.open(toReport); err == nil && len(args) == 0 {
		all, _ := task.Open(h).All(in.Name())
		for _, t := range all {
			ids = append(ids, cobra.CompletionWithDesc(string(t.ID), string(t.State)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
