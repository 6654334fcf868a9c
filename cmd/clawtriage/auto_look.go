package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// tailLines is how many lines tail shows unless told.
const tailLines = 20

func (a *app) lookCommands() []*cobra.Command {
	about := func(use, short string, most int, show func(*runner.Runner, task.Task, []string) error) *cobra.Command {
		cmd := a.taskCommand(use, short, most, func(_ *cobra.Command, r *runner.Runner, args []string) error {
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
		about("logs [ID]", "Show a task's whole log", 1, func(r *runner.Runner, t task.Task, _ []string) error { return a.printLog(r, t, 0) }),
		a.taskCommand("templates", "List the templates", 0, a.listTemplates),
		a.ledgerCommand(),
		a.taskCommand("doctor", "Check the agents, and show the order they are tried in", 0, a.doctor),
	}
}

func (a *app) taskStatusCommand() *cobra.Command {
	var all bool
	cmd := a.taskCommand("status [ID]", "List the installation's tasks, newest first", 1, func(_ *cobra.Command, r *runner.Runner, args []string) error {
		if len(args) == 1 {
			t, err := r.Store.Find(args[0])
			if err == nil {
				a.printTasks(t)
			}
			return err
		}
		// What can be read is shown, and the rest is the error.
		tasks, err := r.Store.All(r.In.StateDir)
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
	})
	cmd.Aliases = []string{"list"}
	cmd.Flags().BoolVar(&all, "all", false, "list every ended task, as --json does")
	return cmd
}

func (a *app) inspectTask(r *runner.Runner, t task.Task, _ []string) error {
	audit, err := guard.ReadAudit(r.Store.Path(t.ID, "audit.jsonl"))
	if a.json {
		a.screen.JSON(struct {
			display.TaskSummary
			Spec    task.Spec     `json:"spec"`
			Plan    *task.Plan    `json:"plan"`
			Recent  []task.Turn   `json:"recentTurns"`
			History []task.Entry  `json:"history"`
			Audit   []guard.Entry `json:"audit"`
		}{display.SummarizeTask(t), t.Spec, t.Plan, display.List(t.Recent), t.History, display.List(audit)})
		return err
	}
	a.screen.Task(t, r.Store.Path(t.ID))
	a.screen.Audit(audit)
	return err
}

func (a *app) tailTask(r *runner.Runner, t task.Task, args []string) (err error) {
	n := tailLines
	if len(args) > 0 {
		if n, err = strconv.Atoi(args[0]); err != nil || n < 1 {
			return fmt.Errorf("%q is not a number of lines", args[0])
		}
	}
	return a.printLog(r, t, n)
}

// printLog prints the last lines of a task's log, or all for 0.
func (a *app) printLog(r *runner.Runner, t task.Task, last int) error {
	lines, err := r.Store.Lines(t.ID)
	if last > 0 {
		lines = lines[max(len(lines)-last, 0):]
	}
	switch {
	case err != nil:
	case a.json:
		a.screen.JSON(struct {
			ID    task.ID     `json:"id"`
			Lines []task.Line `json:"lines"`
		}{t.ID, lines})
	case len(lines) == 0:
		a.screen.Say("Task %s is %s, and has logged nothing.", t.ID, t.State)
	default:
		a.screen.TaskLog(lines)
	}
	return err
}

func (a *app) listTemplates(_ *cobra.Command, r *runner.Runner, _ []string) error {
	templates, err := taskflags.Templates(r.Home)
	rows := [][]string{{"NAME", "DESCRIPTION"}}
	for i := range templates {
		t := &templates[i]
		t.Description, t.GoalTemplate = r.In.Redact(t.Description), r.In.Redact(t.GoalTemplate)
		rows = append(rows, []string{t.Name, t.Description})
	}
	switch {
	case a.json:
		a.screen.JSON(map[string][]taskflags.Template{"templates": display.List(templates)})
	case len(templates) > 0:
		a.screen.Table(rows)
	case err == nil:
		a.screen.Say("No templates. Save one as NAME.yaml in %s.", taskflags.TemplateDir(r.Home))
	}
	return err
}
