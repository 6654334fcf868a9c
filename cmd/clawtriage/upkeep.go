package main

import (
	"context"

	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/housekeep"
	"github.com/clawtriage/clawtriage/cmd/internal/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/metrics"
	"github.com/clawtriage/clawtriage/cmd/internal/repair"
)

// repairDuties are the runner's, except that on a full disk failures are only diagnosed, as far as that fits.
func repairDuties(r *repair.Runner) []duty.Duty {
	diagnose := func(ctx context.Context, full error) error {
		// What cannot be stored stays at its source, and the full disk is the error.
		_, _ = intake.Intake{Home: r.Home, Tell: r.Tell, NoRestart: r.Options.NoRestart}.Run(ctx, r.In.Reload())
		return full
	}
	all := r.Duties()
	for i, d := range all {
		if d.Stage == duty.Main {
			all[i] = housekeep.Guard(r.Home, d, diagnose)
		}
	}
	return all
}

// needsRoom holds d back on a full disk, which repairDuties report.
func needsRoom(r *repair.Runner, d duty.Duty) duty.Duty {
	return housekeep.Guard(r.Home, d, func(context.Context, error) error { return nil })
}

// upkeepDuties come last, so that the metrics show what the run left.
func upkeepDuties(r *repair.Runner) []duty.Duty {
	return append([]duty.Duty{housekeep.Duty(r.Home, r.In, r.Tell)}, metrics.Duties(r.Home, r.In, buildVersion(), r.Tell)...)
}
