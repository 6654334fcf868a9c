package main

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/metrics"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/retention"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
)

// repairDuties are the runner's, except that on a full disk failures are only diagnosed, as far as that fits.
func repairDuties(r *repair.Runner) []daemon.Duty {
	diagnose := func(ctx context.Context, full error) error {
		// What cannot be stored stays at its source, and the full disk is the error.
		_, _ = intake.Intake{Home: r.Home, Tell: r.Tell, NoRestart: r.Options.NoRestart}.Run(ctx, r.In.Reload())
		return full
	}
	look := func(ctx context.Context) error { r.Look(ctx); return nil }
	return []daemon.Duty{
		{Run: look, Stage: daemon.WatchOnly, Dirs: []string{r.In.SupportDir()}, Every: 30 * time.Second},
		retention.Guard(r.Home, daemon.Duty{Run: r.Run, Dirs: []string{r.In.SupportDir(), incident.Open(r.Home).OpenDir()}}, diagnose),
	}
}

// needsRoom holds d back on a full disk, which repairDuties report.
func needsRoom(r *repair.Runner, d daemon.Duty) daemon.Duty {
	return retention.Guard(r.Home, d, func(context.Context, error) error { return nil })
}

// upkeepDuties come last, so that the metrics show what the run left.
func upkeepDuties(r *repair.Runner) []daemon.Duty {
	return append([]daemon.Duty{retention.Duty(r.Home, r.In, r.Tell)}, metrics.Duties(r.Home, r.In, buildVersion(), r.Tell)...)
}
