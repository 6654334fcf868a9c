package main

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func builder(r *runner.Runner) taskflags.Builder {
	return taskflags.Builder{Home: r.Home, In: r.In, Dir: "."}
}

func (a *app) createCommand(verb taskflags.Verb, use, short string) *cobra.Command {
	var flags *taskflags.Flags
	cmd := a.taskCommand(use, short, math.MaxInt, toAct, func(cmd *cobra.Command, r *runner.Runner, args []string) error {
		verb := verb
		switch {
		case verb != taskflags.Bare:
		case cmd.ArgsLenAtDash() == 0:
			verb = taskflags.Start
		case len(args) == 0 && cmd.Flags().NFlag() == 0, len(args) == 1 && args[0] == "help":
			return cmd.Help()
		}
		spec, err := builderFor(cmd, r).Spec(verb, args, flags)
		return a.startTask(cmd, r, spec, err)
	})
	flags = taskflags.NewFlags(cmd.Flags())
	return cmd
}

// startTask takes a builder's results.
func (a *app) startTask(cmd *cobra.Command, r *runner.Runner, spec task.Spec, refusal error) error {
	if refusal != nil {
		return errors.New(r.In.Redact(refusal.Error())) // it may quote the user's words
	}
	a.warnUnsafe(&spec)
	t, err := r.Store.Create(task.NewID(), r.In, spec)
	switch {
	case err != nil:
		return err
	case !spec.Detached:
		return a.attendChain(cmd.Context(), r, t)
	case a.json:
		a.printTasks(t)
	case fromChat(cmd):
		a.sayQueued(t)
	default:
		a.screen.Say("%s", t.ID)
	}
	a.warnIfNothingRuns(cmd, r)
	return nil
}

func (a *app) warnUnsafe(spec *task.Spec) {
	switch {
	case spec == nil:
	case spec.Unsafe:
		a.screen.Warn("warning: --unsafe turns the guard off, so the agent can run any command and change any file that you can")
	default:
		a.warnUnsafe(spec.OnDone)
		a.warnUnsafe(spec.OnFail)
	}
}
