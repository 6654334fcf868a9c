package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) taskStatusCommand() *cobra.Command {
	var all bool
	run := func(cmd *cobra.Command, r *runner.Runner, args []string) error {
		if len(args) == 1 {
			t, err := r.Store.Find(args[0])
			if err != nil {
				return err
			}
			shown := r.Store.AsItStands(t)
			if a.printTasks(shown); shown.State == task.Queued && t.State.Active() {
				a.warnIfNothingRuns(cmd, r)
			}
			return nil
		}
		// What can be read is shown, and the rest is the error.
		tasks, err := r.Store.All(r.In.Name())
		for i, t := range tasks {
			tasks[i] = r.Store.AsItStands(t)
		}
		ended := 0
		switch {
		case a.json:
			a.printTasks(tasks...)
		case len(tasks) == 0:
			a.screen.Say("No tasks for %s.", r.In.StateDir)
		default:
			a.screen.Tasks(slices.DeleteFunc(tasks, func(t task.Task) bool {
				if t.State.Ended() {
					ended++
				}
				return !all && t.State.Ended() && ended > maxSettled
			}))
		}
		if !all && ended > maxSettled {
			a.screen.Say("Older ended tasks: %d. List them with --all.", ended-maxSettled)
		}
		return err
	}
	cmd := a.taskCommand("status [ID]", "List the installation's tasks, newest first", 1, toRead, run)
	cmd.Aliases = []string{"list"}
	cmd.Flags().BoolVar(&all, "all", false, "list every ended task, as --json does")
	return cmd
}
