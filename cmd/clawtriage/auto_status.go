package main

import (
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
		switch {
		case a.json:
			a.printTasks(tasks...)
		case len(tasks) == 0:
			a.screen.Say("No tasks for %s.", r.In.StateDir)
		default:
			hasEnded := func(t task.Task) bool { return t.State.Ended() }
			listRecent(a, "ended tasks", tasks, hasEnded, all, a.screen.Tasks)
		}
		return err
	}
	cmd := a.taskCommand("status [ID]", "List the installation's tasks, newest first", 1, toRead, run)
	cmd.Aliases = []string{"list"}
	cmd.Flags().BoolVar(&all, "all", false, "list every ended task, as --json does")
	return cmd
}
