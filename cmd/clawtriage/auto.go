package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) autoCommand() *cobra.Command {
	cmd := a.createCommand(taskflags.Bare, "auto GOAL", "Have an agent pursue a goal, turn by turn")
	cmd.Long = "Have an agent pursue a goal in the current folder, until it is done or reaches a cap.\n" +
		"Only a task that ends done exits 0. Ctrl-C pauses it."
	cmd.Example = `  clawtriage auto "make the tests pass" --verify "go test ./..." --budget 2`
	add := func(title string, commands ...*cobra.Command) {
		cmd.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, sub := range commands {
			sub.GroupID = title
			cmd.AddCommand(sub)
		}
	}
	add("Start a task",
		a.createCommand(taskflags.Start, "start GOAL", "The same as auto GOAL, whatever the goal's first word"),
		a.createCommand(taskflags.Goal, "goal GOAL", "Take turn after turn, with no rescheduling"),
		a.createCommand(taskflags.Paced, "paced GOAL", "Let the agent schedule its own turns"),
		a.createCommand(taskflags.Interval, "interval EVERY GOAL", "Take a turn every so often, such as 5m"),
		a.createCommand(taskflags.Plan, "plan GOAL", "Plan first, and wait for approval"),
		a.createCommand(taskflags.FromTemplate, "template NAME [ARG]", "Start a task from a template"),
		a.shadowCommand(),
	)
	add("Steer a task", a.steerTaskCommands()...)
	add("Look", a.lookCommands()...)
	add("Set defaults", a.defaultsCommands()...)
	return cmd
}

// tasks returns the runner of the selected installation's tasks.
func (a *app) tasks() (*runner.Runner, error) {
	h, in, err := a.open()
	if err != nil {
		return nil, err
	}
	return runner.New(h, in), nil
}

// taskCommand returns a subcommand of auto that takes at most so many arguments.
func (a *app) taskCommand(use, short string, most int, run func(*cobra.Command, *runner.Runner, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := arguments(0, most)(cmd, args); err != nil {
				return fmt.Errorf("%w; for a goal that begins with %q, use auto start", err, cmd.CalledAs())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.tasks()
			if err != nil {
				return err
			}
			return run(cmd, r, args)
		},
	}
}

func builder(r *runner.Runner) taskflags.Builder {
	return taskflags.Builder{Home: r.Home, In: r.In, Dir: "."}
}

func (a *app) createCommand(verb taskflags.Verb, use, short string) *cobra.Command {
	var flags *taskflags.Flags
	cmd := a.taskCommand(use, short, math.MaxInt, func(cmd *cobra.Command, r *runner.Runner, args []string) error {
		verb := verb
		switch {
		case verb != taskflags.Bare:
		case cmd.ArgsLenAtDash() == 0:
			verb = taskflags.Start
		case len(args) == 0 && cmd.Flags().NFlag() == 0, len(args) == 1 && args[0] == "help":
			return cmd.Help()
		}
		spec, err := builderFor(cmd, r).Spec(verb, args, flags)
		if err != nil {
			return errors.New(r.In.Redact(err.Error())) // it may quote the user's words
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
		a.warnIdle(cmd, r)
		return nil
	})
	flags = taskflags.NewFlags(cmd.Flags())
	return cmd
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
