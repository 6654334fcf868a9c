// Package diagnose names why OpenClaw fails, from the installation as it is now. It changes nothing, and needs no snapshot.
package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// An Installation is what is looked at.
type Installation struct {
	Home  *home.Home
	View  *intake.View
	Store *snapshot.Store
	Node  string // one that runs OpenClaw
}

// Diagnose names why the checks in report fail. inc may be empty; its time, target
// and baseline narrow the search. The cause is vague if nothing says more.
func (i Installation) Diagnose(ctx context.Context, inc incident.Incident, report check.Report, files Files) cause.Diagnosis {
	e := i.gatherEvidence(ctx, inc, report, files)
	d := i.putDownTo(ctx, nameCause(e), i.BlamedUpdate(ctx, inc, report), e.install)
	if report.Fails(check.CLI) {
		d.Next = slices.DeleteFunc(d.Next, func(step string) bool { return strings.HasPrefix(step, "openclaw ") })
	}
	return d
}

// GlanceAtFiles is ReadFiles without reading the package, the databases or the snapshot through.
func (i Installation) GlanceAtFiles(ctx context.Context) Files {
	return Files{databases: check.InspectDatabases(ctx, i.View.In, i.View.Program, false)}
}

// NewerHasServed reports that a version newer than the snapshot's has run for a while, so users have relied on its state.
func (i Installation) NewerHasServed(ctx context.Context, d *snapshot.Difference) bool {
	state, _ := i.View.In.ReadState(ctx) // a damaged database holds no evidence
	upkeep, _, _ := i.Store.Upkeep()     // if it cannot be read, the Gateway's own history still can
	if slices.ContainsFunc(upkeep.ServedBoots, func(id string) bool { return !state.DiedEarly(id) }) {
		return true
	}
	if !openclaw.IsBefore(d.Snapshot.Version, d.Installed) || !d.InstalledAt.After(d.Snapshot.Taken) {
		return false
	}
	return state.LastServed().After(d.InstalledAt) || i.View.In.Gateway().HasServed(ctx, d.Installed)
}
