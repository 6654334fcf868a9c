package main

import (
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) shadowCommand() *cobra.Command {
	var flags *taskflags.Flags
	cmd := a.taskCommand("shadow -a AGENT -a AGENT GOAL", "Compare agents on one goal, each in its own git worktree", math.MaxInt, toAct,
		func(cmd *cobra.Command, r *runner.Runner, args []string) error {
			specs, err := builderFor(cmd, r).Contenders(args, flags)
			if err != nil {
				return errors.New(r.In.Redact(err.Error()))
			}
			a.warnUnsafe(&specs[0])
			c, err := runner.BeginComparison(cmd.Context(), r, specs)
			if err != nil {
				return err
			}
			names := map[task.ID]string{}
			for _, each := range c.Contenders {
				names[each.Task.ID] = "[" + string(each.Task.Agent()) + "]"
			}
			a.echo(r, specs[0].Verbose, names)
			if specs[0].Detached {
				a.warnIfNothingRuns(cmd, r)
			} else {
				err = c.Run(cmd.Context(), func(t task.Task) (task.Task, error) { return a.attend(cmd.Context(), r, t, false) })
			}
			a.print(display.Compare(c), func() { a.screen.Comparison(c) })
			undone := func(each runner.Contender) bool { return each.Task.State != task.Done }
			if err == nil && !specs[0].Detached && slices.ContainsFunc(c.Contenders, undone) {
				return exitCode(1)
			}
			return err
		})
	flags = taskflags.NewFlags(cmd.Flags())
	for _, name := range taskflags.NotForShadow {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}
