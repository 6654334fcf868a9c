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

// A wordAction is the body of a subcommand whose name may also begin a goal. args begin with an ID, if there are any.
type wordAction func(cmd *cobra.Command, r *runner.Runner, args []string, flags *taskflags.Flags) error

// wordCommand is a command only alone or before an ID. Otherwise its name is the first word of a goal.
func (a *app) wordCommand(use, short string, need access, run wordAction) *cobra.Command {
	var flags *taskflags.Flags
	cmd := a.taskCommand(use, short, math.MaxInt, toReport, func(cmd *cobra.Command, r *runner.Runner, args []string) error {
		_, notFound := r.Store.Find(strings.Join(args[:min(len(args), 1)], ""))
		isCommand := len(args) == 0 || taskflags.BeginsWithID(args, notFound == nil)
		r, err := a.tasks(map[bool]access{true: need, false: toAct}[isCommand])
		switch {
		case err != nil:
			return err
		case isCommand:
			return run(cmd, r, args, flags)
		}
		spec, err := builderFor(cmd, r).Spec(taskflags.Start, append([]string{cmd.Name()}, args...), flags)
		return a.startTask(cmd, r, spec, err)
	})
	cmd.ValidArgsFunction = a.completeTask
	flags = taskflags.NewFlags(cmd.Flags())
	if cmd.Name() != "continue" {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	}
	return cmd
}

// ownTask is findTask for a command that changes the task or its folder.
func ownTask(r *runner.Runner, args []string, orNewest bool) (task.Task, error) {
	t, err := findTask(r, args, orNewest)
	if err == nil && t.Installation != r.In.Name() {
		err = fmt.Errorf("task %s belongs to another installation; add --state-dir %s", t.ID, t.Installation)
	}
	return t, err
}

// idHere stands in for a missing ID with the newest task in the current folder, if there is one.
func idHere(r *runner.Runner, args []string) []string {
	if len(args) > 0 {
		return args
	}
	all, _ := r.Store.All(r.In.Name()) // findTask reports that
	here, _ := os.Getwd()              // a folder that is gone has no task
	for _, t := range all {
		if t.Spec.Dir == osutil.Resolve(here) {
			return []string{string(t.ID)}
		}
	}
	return nil
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	cmd := a.wordCommand("diff [ID]", "Show what a task changed", toRead,
		func(cmd *cobra.Command, r *runner.Runner, args []string, _ *taskflags.Flags) error {
			t, err := findTask(r, idHere(r, args), true)
			if err = errors.Join(err, arguments(0, 1)(cmd, args)); err != nil {
				return err
			}
			reader := runner.Local
			if fromChat(cmd) {
				reader = runner.Remote
			}
			diffs, err := r.Diff(cmd.Context(), t, reader)
			switch {
			case err != nil:
			case a.json:
				a.screen.JSON(struct {
					ID    task.ID           `json:"id"`
					Files []runner.FileDiff `json:"files"`
				}{t.ID, display.List(diffs)})
			default:
				a.screen.TaskDiff(t, diffs, stat)
			}
			return err
		})
	cmd.Flags().BoolVar(&stat, "stat", false, "only count the lines of each file")
	return cmd
}

func (a *app) undoCommand() *cobra.Command {
	return a.wordCommand("undo [ID]", "Put back the files that a task changed", toRecord,
		func(cmd *cobra.Command, r *runner.Runner, args []string, flags *taskflags.Flags) error {
			id := idHere(r, args)
			t, err := ownTask(r, id, true)
			if err == nil && len(id) == 0 && !fromChat(cmd) {
				err = fmt.Errorf("no task has worked in this folder; to undo the one in %s, run: clawtriage auto undo %s", t.Spec.Dir, t.ID)
			}
			if err = errors.Join(err, arguments(0, 1)(cmd, args)); err != nil {
				return err
			}
			if flags.DryRun() {
				return errors.New("undo has no --dry-run; see what it would put back with: clawtriage auto diff --stat")
			}
			done, err := r.Undo(cmd.Context(), t, func(plan runner.Undone) bool {
				if a.json || !prompt.Attended(a.screen) || fromChat(cmd) {
					return true
				}
				a.screen.Note("Task %s worked in %s.\nTo put back: %s\nTo remove: %s", t.ID, t.Spec.Dir,
					cmp.Or(strings.Join(plan.PutBack, ", "), "nothing"), cmp.Or(strings.Join(plan.Removed, ", "), "nothing"))
				for _, line := range plan.Git {
					a.screen.Note("Git: %s", line)
				}
				return prompt.Consent(cmd.Context(), a.screen, "Undo it?")
			})
			if err == nil {
				a.print(done, func() { a.screen.TaskUndone(t, done) })
			}
			return err
		})
}

func (a *app) sayCommand() *cobra.Command {
	return a.wordCommand("say ID TEXT", "Give a task a note for its next turn", toRecord,
		func(cmd *cobra.Command, r *runner.Runner, args []string, _ *taskflags.Flags) error {
			if err := arguments(2, math.MaxInt)(cmd, args); err != nil {
				return err
			}
			t, err := ownTask(r, args, false)
			note, noteErr := readNote(r, args[1:])
			if err = errors.Join(err, noteErr); err == nil {
				t, err = r.Store.Say(t.ID, note)
			}
			switch {
			case err != nil:
			case a.json:
				a.printTasks(t)
			default:
				a.screen.Say("Task %s is %s, and gets the note with its next turn.", t.ID, t.State)
			}
			return err
		})
}

func (a *app) continueCommand() *cobra.Command {
	return a.wordCommand("continue ID GOAL", "Follow up an ended task, in its conversation and folder", toAct,
		func(cmd *cobra.Command, r *runner.Runner, args []string, flags *taskflags.Flags) error {
			if err := arguments(2, math.MaxInt)(cmd, args); err != nil {
				return fmt.Errorf("%w; to go on with the same goal, use auto resume", err)
			}
			t, err := ownTask(r, args, false)
			if err != nil {
				return err
			}
			if !t.State.Ended() {
				return fmt.Errorf("task %s is %s; give it a note with: clawtriage auto say %[1]s TEXT", t.ID, t.State)
			}
			spec, err := builderFor(cmd, r).Continuing(r.Store, t, args[1:], flags)
			return a.startTask(cmd, r, spec, err)
		})
}
