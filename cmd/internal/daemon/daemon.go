// Package daemon schedules the workflows for once and watch. They run side by
// side, so that a slow or failing one never holds up another.
package daemon

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// Once runs every workflow one time, for r's installation and with r's config. It sends the
// heartbeat only if none failed, and otherwise an alert. version is the program's, for the metrics.
func Once(ctx context.Context, r *repair.Runner, version string, repeats Repeats) error {
	var printed atomic.Bool
	noting := &repair.Runner{Home: r.Home, In: r.In, Options: r.Options, Confirm: r.Confirm}
	noting.Tell = func(item event.Item) {
		if item.Kind != event.Progress {
			printed.Store(true)
		}
		r.Tell(item)
	}
	t := newTeller(noting, repeats)
	recordRun := duty{stage: before, run: func(context.Context) error { return liveness.RecordRun(r.Home, r.In) }}
	reach := duty{stage: before, run: func(context.Context) error { return Unreached(r.Home, r.In) }}
	err := runOnce(ctx, append(duties(t, runner.New(r.Home, r.In), version), recordRun, reach))
	if err == nil {
		err = liveness.Beat(ctx, r.Home, r.In, r.Tell)
	}
	if err == nil {
		t.forgetTold()
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	// Beside other output the trouble costs no further mail, and may explain that output.
	if !t.firstPrint(t.alert(ctx, err), alert.TroubleRepeat) && repeats == QuietRepeats && !printed.Load() {
		return errors.Join(err, ErrAlreadyTold)
	}
	return err
}

// Watch repeats every workflow until ctx ends. It calls reload at the start, after each edit of the config
// in first's home and when the state folder becomes another, and gives all later work to the runner that it returns.
func Watch(ctx context.Context, first *repair.Runner, reload func() (*repair.Runner, error), version string) {
	changes := make(chan struct{}, 1)
	changed := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	go first.Home.OnEdit(ctx, changed)

	r, watcher := first, liveness.NewWatcher(first.Home, first.In)
	defer func() { watcher.Close() }()
	// A pass over the tasks lasts while any is at work, so it asks for the newest config before it starts one.
	var latestTasks atomic.Pointer[runner.Runner]
	repeatNewest(ctx, func(yield func([]duty) bool) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
			edited, err := reload()
			if err != nil {
				first.Tell.Warn("the earlier config stays in force: " + r.In.Redact(err.Error()))
				continue
			}
			if edited.In.StateDir != r.In.StateDir {
				watcher.Close()
				watcher = liveness.NewWatcher(edited.Home, edited.In)
			}
			r = edited
			t, tasks := newTeller(r, QuietRepeats), runner.New(r.Home, r.In)
			tasks.Latest = latestTasks.Load
			latestTasks.Store(tasks)
			all := append(duties(t, tasks, version), duty{run: watcher.Run}, reachDuty(r.Home, r.In, changed))
			yield(t.supervise(all))
		}
	}, first.Tell.Warn)
}
