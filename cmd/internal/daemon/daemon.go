// Package daemon schedules the workflows for once and watch. They run side by
// side, so that a slow or failing one never holds up another.
package daemon

import (
	"context"
	"sync/atomic"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// Once runs every workflow one time, for r's installation and with r's config.
// It sends the heartbeat only if none failed. version is the program's, for the metrics.
func Once(ctx context.Context, r *repair.Runner, version string) error {
	recordRun := duty{stage: before, run: func(context.Context) error { return liveness.RecordRun(r.Home, r.In) }}
	all := duties(r, runner.New(r.Home, r.In), version)
	if err := runOnce(ctx, append(all, recordRun)); err != nil {
		return err
	}
	return liveness.Beat(ctx, r.Home, r.In, r.Tell)
}

// Watch repeats every workflow until ctx ends. It calls reload at the start and after each
// edit of the config in first's home, and gives all later work to the runner that it returns.
func Watch(ctx context.Context, first *repair.Runner, reload func() (*repair.Runner, error), version string) {
	warn := func(text string) { first.Tell.Say(event.Warning, text) }
	r := first
	// A pass over the tasks lasts while any is at work, so it asks for the newest config before it starts one.
	var latestTasks atomic.Pointer[runner.Runner]
	repeatNewest(ctx, func(yield func([]duty) bool) {
		first.Home.OnEdit(ctx, func() {
			edited, err := reload()
			if err != nil {
				warn("the earlier config stays in force: " + r.In.Redact(err.Error()))
				return
			}
			r = edited
			tasks := runner.New(r.Home, r.In)
			tasks.Latest = latestTasks.Load
			latestTasks.Store(tasks)
			showAlive := duty{stage: watchOnly, run: liveness.NewWatcher(r.Home, r.In).Run}
			yield(withHeartbeat(r.Home, r.In, r.Tell, append(duties(r, tasks, version), showAlive)))
		})
	}, warn)
}
