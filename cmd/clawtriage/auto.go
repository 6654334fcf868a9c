package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) autoCommand() *cobra.Command {
	cmd := a.createCommand(taskflags.Bare, "auto GOAL", "Have an agent pursue a goal, turn by turn")
	cmd.Long = "Have an agent pursue a goal in the current folder, until it is done or reaches a cap.\n" +
		"Only a task that ends done exits 0. Ctrl-C pauses it."
	addGroup(cmd, "Start a task",
		a.createCommand(taskflags.Start, "start GOAL", "The same as auto GOAL, whatever the goal's first word"),
		a.createCommand(taskflags.Goal, "goal GOAL", "Take turn after turn, with no rescheduling"),
		a.createCommand(taskflags.Paced, "paced GOAL", "Let the agent schedule its own turns"),
		a.createCommand(taskflags.Interval, "interval EVERY GOAL", "Take a turn every so often, such as 5m"),
		a.createCommand(taskflags.Plan, "plan GOAL", "Plan first, and wait for approval"),
		a.createCommand(taskflags.FromTemplate, "template NAME [ARG]", "Start a task from a template"),
		a.continueCommand(),
		a.shadowCommand(),
	)
	addGroup(cmd, "Steer a task", a.steerTaskCommands()...)
	addGroup(cmd, "Review", a.diffCommand(), a.undoCommand())
	addGroup(cmd, "Look", a.lookCommands()...)
	addGroup(cmd, "Set defaults", a.defaultsCommands()...)
	return cmd
}

// tasks returns the runner of the selected installation's tasks.
func (a *app) tasks(need access) (*runner.Runner, error) {
	h, in, err := a.open(need)
	if err != nil {
		return nil, err
	}
	return runner.New(h, in), nil
}

// A taskAction is the body of a subcommand of auto.
type taskAction func(cmd *cobra.Command, r *runner.Runner, args []string) error

// taskCommand returns a subcommand of auto that takes at most so many arguments.
func (a *app) taskCommand(use, short string, most int, need access, run taskAction) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := arguments(0, most)(cmd, args); err != nil {
				return fmt.Errorf("%w; for a goal that begins with %q, use auto start", err, cmd.CalledAs())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.tasks(need)
			if err != nil {
				return err
			}
			return run(cmd, r, args)
		},
	}
}

func (a *app) lookCommands() []*cobra.Command {
	about := func(use, short string, most int, show func(*runner.Runner, task.Task, []string) error) *cobra.Command {
		cmd := a.taskCommand(use, short, most, toRead, func(_ *cobra.Command, r *runner.Runner, args []string) error {
			t, err := findTask(r, args, true)
			if err != nil {
				return err
			}
			return show(r, t, args[min(len(args), 1):])
		})
		cmd.ValidArgsFunction = a.completeTask
		return cmd
	}
	return []*cobra.Command{
		a.taskStatusCommand(),
		about("inspect [ID]", "Show a task's request, plan, turns and timeline", 1, a.inspectTask),
		about("tail [ID [N]]", "Show the last 20 lines of a task's log, or the last N", 2, a.tailTask),
		about("logs [ID]", "Show a task's whole log", 1, a.showLog),
		a.taskCommand("templates", "List the templates", 0, toRead, a.listTemplates),
		a.ledgerCommand(),
		a.taskCommand("doctor", "Check the agents, and show the order they are tried in", 0, toRead, a.doctor),
	}
}
