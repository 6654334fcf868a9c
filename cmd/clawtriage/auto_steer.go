package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// maxNote bounds what the operator adds to an answer.
const maxNote = 8 << 10

func (a *app) steerTaskCommands() []*cobra.Command {
	return []*cobra.Command{
		a.steerTaskCommand(task.Stop, "End a task for good"),
		a.steerTaskCommand(task.Pause, "End a task's turn, and take no more until it is resumed"),
		a.steerTaskCommand(task.Resume, "Go on with a paused, waiting or interrupted task, or with a capped one under higher caps"),
		a.sayCommand(),
		a.steerTaskCommand(task.Approve, "Say yes to a task's question or plan"),
		a.steerTaskCommand(task.Deny, "Say no to a task's question or plan"),
	}
}

func (a *app) steerTaskCommand(event task.Event, short string) *cobra.Command {
	use, most, detach := string(event)+" [ID]", 1, false
	answers := event == task.Approve || event == task.Deny
	if answers {
		use, most = use+" [NOTE]", math.MaxInt
	}
	var caps *taskflags.CapFlags
	need := toAct
	if event == task.Stop || event == task.Pause {
		need = toRecord
	}
	cmd := a.taskCommand(use, short, most, need, func(cmd *cobra.Command, r *runner.Runner, args []string) error {
		id := args[:min(len(args), 1)]
		if answers && len(args) > 0 && len(strings.Fields(args[0])) > 1 {
			id = nil // a quoted note
		}
		note, err := readNote(r, args[len(id):])
		if err != nil {
			return err
		}
		t, err := ownTask(r, id, caps.Given())
		if err == nil && caps.Given() {
			err = recap(cmd, r, t, caps)
		}
		if err != nil {
			return err
		}
		if t, err = r.Steer(cmd.Context(), t.ID, task.Order{Event: event, By: operator, Note: note}); err != nil {
			return err
		}
		liveness, _ := t.Attendant.Liveness()
		unattended := t.State == task.Queued || t.State.Active()
		unattended = unattended && (t.Attendant.PID == 0 || liveness != boot.Alive)
		if unattended && !detach && !t.Spec.Detached {
			return a.attendChain(cmd.Context(), r, t)
		}
		a.printTasks(t)
		if unattended && t.State == task.Queued {
			a.warnIfNothingRuns(cmd, r)
		}
		return nil
	})
	if answers || event == task.Resume {
		cmd.Flags().BoolVar(&detach, "detach", false, "leave the task to once or watch")
	}
	if event == task.Resume {
		caps = taskflags.NewCapFlags(cmd.Flags())
	}
	cmd.ValidArgsFunction = a.completeTask
	return cmd
}

// readNote joins and redacts the operator's words.
func readNote(r *runner.Runner, words []string) (string, error) {
	note := strings.Join(words, " ")
	if len(note) > maxNote {
		return "", fmt.Errorf("the note is over %d KiB; put the detail in a file, and name the file", maxNote>>10)
	}
	return r.In.Redact(note), nil
}

func recap(cmd *cobra.Command, r *runner.Runner, t task.Task, flags *taskflags.CapFlags) error {
	spec, err := builderFor(cmd, r).Recapped(r.Store, t, flags)
	if err == nil {
		_, err = r.Store.Recap(t.ID, r.In, spec, operator)
	}
	return err
}

// findTask returns the task that args name, or else the only open one. If none is open, orNewest allows the newest.
func findTask(r *runner.Runner, args []string, orNewest bool) (task.Task, error) {
	if len(args) > 0 {
		return r.Store.Find(args[0])
	}
	all, err := r.Store.All(r.In.Name())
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
	if r, err := a.tasks(toReport); err == nil && len(args) == 0 {
		all, _ := r.Store.All(r.In.Name())
		for _, t := range all {
			ids = append(ids, cobra.CompletionWithDesc(string(t.ID), string(t.State)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
