package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/metrics"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/retention"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/buttons"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
	"github.com/clawtriage/clawtriage/queue"
)

// duties lists what both once and watch do for t's installation.
// The metrics come last, so that they show what the run left.
func duties(t *teller, tasks *runner.Runner, version string) []duty {
	h, in, tell := t.Home, t.In, t.Tell
	runTasks := func(ctx context.Context) error { return tasks.Run(ctx, tell) }
	prune := func(ctx context.Context) error {
		retention.KeepReserve(ctx, h)
		return retention.Run(ctx, h, in, tell)
	}
	alerts := alert.New(h, in, "", tell)
	skip := func(error) error { return nil } // repairDuties report a full disk
	all := append(repairDuties(t, alerts),
		duty{run: stalls.NewRecorder(h, in, tell).Run},
		duty{run: unlessDiskFull(h, postmortem.New(h, in, tell).Run, skip), every: h.Config.Postmortem.Poll.Duration()},
		duty{run: unlessDiskFull(h, runTasks, skip), dirs: []string{tasks.Store.LaneDir(queue.Open)}},
		alertDuty(h, in, alerts),
		duty{run: func(context.Context) error { return h.ConfigError() }},
	)
	all = append(all, buttonDuties(h, in, tell)...)
	all = append(all, duty{run: prune, stage: after, every: time.Minute})
	if exporter := metrics.New(h, in, version, tell); exporter.Enabled() {
		all = append(all, duty{run: exporter.Run, stage: after, every: exporter.Interval()})
	}
	return all
}

// repairDuties handle the incidents. Under watch, intake also runs by itself, so that a new failure
// is diagnosed even during a repair. Whatever keeps a repair from starting, failures are still told.
func repairDuties(t *teller, alerts *alert.Alerter) []duty {
	r := t.Runner
	look := func(ctx context.Context) error {
		t.takeIn(ctx)
		return nil // handle meets the same errors
	}
	// An interrupted update comes first: to a repair, its half-done work would look like damage.
	finishAndRun := func(ctx context.Context) error {
		if err := update.Finish(ctx, r); err != nil {
			return incident.AllBlocked(err)
		}
		return r.Run(ctx)
	}
	run := unlessDiskFull(r.Home, finishAndRun, incident.AllBlocked)
	handle := func(ctx context.Context) error {
		err := run(ctx)
		if ctx.Err() != nil {
			return err
		}
		alerts.NoteRepairs(err)
		if err != nil {
			t.takeIn(ctx)
			r.AnnounceRest()
		}
		return err
	}
	artifacts := r.In.SupportDir()
	return []duty{
		// The interval matters only during a repair: otherwise Run looks sooner.
		{run: look, stage: watchOnly, dirs: []string{artifacts}, every: 30 * time.Second},
		{run: handle, dirs: []string{artifacts, incident.Open(r.Home).OpenDir()}},
	}
}

// alertDuty sends messages, from memory if they cannot be stored.
func alertDuty(h *home.Home, in *openclaw.Installation, alerts *alert.Alerter) duty {
	unstored := alert.NewUnstored(h, in)
	send := func(ctx context.Context) error {
		err := alerts.Run(ctx)
		if retention.IsFull(err) && retention.GiveUpReserve(h) {
			err = alerts.Run(ctx)
		}
		if err != nil && ctx.Err() == nil {
			unstored.Unposted(ctx, alerts)
		}
		return err
	}
	d := duty{run: send, stage: alongside, dirs: alerts.Dirs()}
	if notify.Enabled(h) {
		d.every = chatInterval
	}
	return d
}

// buttonDuties collect the presses that wait when a run starts and, under watch, each as it comes.
func buttonDuties(h *home.Home, in *openclaw.Installation, tell event.Tell) []duty {
	if !buttons.Enabled(h) {
		return nil
	}
	collector := buttons.New(h, in, tell)
	var first sync.Once // watch would repeat it
	collectWaiting := func(ctx context.Context) (err error) {
		first.Do(func() { err = collector.Run(ctx) })
		return err
	}
	return []duty{
		{run: collectWaiting, stage: before},
		{run: collector.Listen, stage: watchOnly, every: chatInterval},
	}
}

// unlessDiskFull wraps a workflow that launches something, since a launch whose end cannot be
// recorded leaves a fence. While the home's disk is full, instead is called with the reason.
func unlessDiskFull(h *home.Home, run workflow, instead func(full error) error) workflow {
	return func(ctx context.Context) error {
		if full := retention.CheckSpace(ctx, h); full != nil {
			return instead(full)
		}
		err := run(ctx)
		if errors.Is(err, syscall.EROFS) {
			return fmt.Errorf("%w. No repair starts until %s is writable; "+
				"meanwhile, clawtriage explain FILE diagnoses a failure record", err, h.Dir)
		}
		return err
	}
}
