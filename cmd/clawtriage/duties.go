package main

import (
	"context"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/buttons"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
	"github.com/clawtriage/clawtriage/queue"
)

// duties lists all that once and watch do for the runner's installation.
func (a *app) duties(r *repair.Runner) []daemon.Duty {
	all := repairDuties(r)
	all = append(all, stalls.Duty(r.Home, r.In, r.Tell))
	all = append(all, needsRoom(r, postmortemDuty(r)))
	tasks := runner.New(r.Home, r.In)
	runTasks := func(ctx context.Context) error { return tasks.Run(ctx, r.Tell) }
	all = append(all, needsRoom(r, daemon.Duty{Run: runTasks, Dirs: []string{tasks.Store.LaneDir(queue.Open)}}))
	all = append(all, alert.Duties(r.Home, r.In, "", r.Tell)...)
	all = append(all, buttons.Duties(r.Home, r.In, r.Tell)...)
	return append(all, upkeepDuties(r)...)
}
