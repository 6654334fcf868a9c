package main

import (
	"fmt"
	"strconv"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// tailLines is how many lines tail shows unless told.
const tailLines = 20

// showLog prints a task's whole log.
func (a *app) showLog(r *runner.Runner, t task.Task, _ []string) error { return a.printLog(r, t, 0) }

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
