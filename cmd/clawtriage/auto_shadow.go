package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) shadowCommand() *cobra.Command {
	cmd := a.flagCommand("shadow -a AGENT -a AGENT GOAL", "Compare agents on one goal, each in its own git worktree",
		toAct, call.shadow)
	for _, name := range taskflags.NotForShadow {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

func (c call) shadow(flags *taskflags.Flags) error {
	specs, err := c.builder().Contenders(c.args, flags)
	if err != nil {
		return errors.New(c.in.Redact(err.Error()))
	}
	c.warnUnsafe(&specs[0])
	comparison, err := runner.BeginComparison(c.cmd.Context(), c.tasks, specs)
	if err != nil {
		return err
	}
	names := map[task.ID]string{}
	for _, each := range comparison.Contenders {
		names[each.Task.ID] = "[" + string(each.Task.Agent()) + "]"
	}
	c.echo(specs[0].Verbose, names)
	if specs[0].Detached {
		c.warnIfNothingRuns()
	} else {
		err = comparison.Run(c.cmd.Context(), func(t task.Task) (task.Task, error) { return c.attend(t, false) })
	}
	c.screen.JSON(display.Compare(comparison))
	c.screen.Comparison(comparison)
	undone := func(each runner.Contender) bool { return each.Task.State != task.Done }
	return cmp.Or(err, failUnless(specs[0].Detached || !slices.ContainsFunc(comparison.Contenders, undone)))
}
