package main

import (
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) inspectTask(r *runner.Runner, t task.Task, _ []string) error {
	t = r.Store.AsItStands(t)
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
