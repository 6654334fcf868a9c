package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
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
		a.wordCommand("continue ID GOAL", "Follow up an ended task, in its conversation and folder", toAct, call.followUp),
		a.shadowCommand(),
	)
	addGroup(cmd, "Steer a task",
		a.steerTaskCommand(task.Stop, "End a task for good"),
		a.steerTaskCommand(task.Pause, "End a task's turn, and take no more until it is resumed"),
		a.steerTaskCommand(task.Resume, "Go on with a paused, waiting or interrupted task, or with a capped one under higher caps"),
		a.wordCommand("say ID TEXT", "Give a task a note for its next turn", toRecord, call.say),
		a.steerTaskCommand(task.Approve, "Say yes to a task's question or plan"),
		a.steerTaskCommand(task.Deny, "Say no to a task's question or plan"),
	)
	addGroup(cmd, "Review",
		a.diffCommand(),
		a.wordCommand("undo [ID]", "Put back the files that a task changed", toRecord, call.undo),
	)
	addGroup(cmd, "Look", a.lookCommands()...)
	addGroup(cmd, "Set defaults", a.defaultsCommands()...)
	return cmd
}

// taskCommand returns a subcommand of auto that takes at most so many arguments.
func (a *app) taskCommand(use, short string, most int, need access, run func(call) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, RunE: a.with(need, run),
		Args: func(cmd *cobra.Command, args []string) error {
			if err := arguments(0, most)(cmd, args); err != nil {
				return fmt.Errorf("%w; for a goal that begins with %q, use auto start", err, cmd.CalledAs())
			}
			return nil
		},
	}
}

// flagCommand is a taskCommand that takes any words, and the flags of a new task.
func (a *app) flagCommand(use, short string, need access, run func(call, *taskflags.Flags) error) *cobra.Command {
	var flags *taskflags.Flags
	cmd := a.taskCommand(use, short, math.MaxInt, need, func(c call) error { return run(c, flags) })
	flags = taskflags.NewFlags(cmd.Flags())
	return cmd
}

func (a *app) lookCommands() []*cobra.Command {
	about := func(use, short string, most int, show func(call, task.Task) error) *cobra.Command {
		cmd := a.taskCommand(use, short, most, toRead, func(c call) error {
			t, err := c.findTask(c.args, true)
			if err != nil {
				return err
			}
			return show(c, t)
		})
		cmd.ValidArgsFunction = a.completeTask
		return cmd
	}
	status := a.taskCommand("status [ID]", "List the installation's tasks, newest first", 1, toRead, call.taskStatus)
	status.Flags().Bool("all", false, "list every ended task, as --json does")
	ledger := a.taskCommand("ledger [day|week|all]", "Add up what tasks have cost", 1, toRead, call.ledger)
	status.Aliases, ledger.Aliases = []string{"list"}, []string{"cost"}
	return []*cobra.Command{
		status,
		about("inspect [ID]", "Show a task's request, plan, turns and timeline", 1, call.inspect),
		about("tail [ID [N]]", "Show the last 20 lines of a task's log, or the last N", 2, call.tail),
		about("logs [ID]", "Show a task's whole log", 1, call.logs),
		a.taskCommand("templates", "List the templates", 0, toRead, call.listTemplates),
		ledger,
		a.taskCommand("doctor", "Check the agents, and show the order they are tried in", 0, toRead, call.doctor),
	}
}
