package intake

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

type patrolMemory struct {
	Package   string    `json:"package,omitempty"`  // the stamp of the package that was last tried
	DownSince time.Time `json:"downSince,omitzero"` // the first of an unbroken series of failed probes
	Reported  bool      `json:"reported,omitempty"` // that series has an incident
	Unsure    bool      `json:"unsure,omitempty"`   // it may have had one before the journal was lost

	Served   time.Time     `json:"served,omitzero"` // the start of the last Gateway that was seen to work for minutes
	Channels channelMemory `json:"channels,omitzero"`
}

// Patrol looks for the outages that leave no record: a Gateway that is meant to
// run and has been down or degraded for a while, and a CLI that no longer starts since
// its package changed. It probes and may start a process, so it is not part of Run.
func (i Intake) Patrol(ctx context.Context, v *View) error {
	if v.Program.CLI == "" {
		return nil // only an installation that was located can fail
	}
	before := v.patrol
	after, now := before, time.Now()

	var down error
	var status openclaw.GatewayStatus
	if expected := v.Gateway(ctx); expected.Running && !expected.Unsure {
		status = v.In.Gateway().Readiness(ctx)
		if down = status.Down; down == nil {
			after.Channels = before.Channels.next(status, v.InstallStamp(), now)
			i.watchConfig(ctx, v)
		}
		// The probe's own delay makes one start look like many.
		started := now.Add(-status.Uptime).UTC()
		if status.Uptime >= statedb.StableAfter && len(status.FailingChannels) == 0 && started.Sub(after.Served).Abs() > time.Minute {
			after.Served = started
		}
	}
	if down == nil || i.checkedReady(v, after.DownSince, now) {
		after.DownSince, after.Reported, after.Unsure = time.Time{}, false, false
	}
	if down != nil && (after.DownSince.IsZero() || after.DownSince.After(now)) {
		after.DownSince = now.UTC()
	}
	limit := i.Home.Config.Checks.Outage.Duration()
	overdue := down != nil && !after.Reported && now.Sub(after.DownSince) >= limit
	stamp := v.Program.Stamp()
	// A package seen for the first time is only tried if it is visibly incomplete.
	if after.Package == "" && !check.MissingFiles(ctx, v.In, v.Program) {
		after.Package = stamp
	}

	var found *sighting
	if (overdue || after.Package != stamp) && i.undisturbed(ctx, v) {
		failure, failing := openclaw.Failure{Kind: openclaw.Outage}, check.Gateway
		if after.Package != stamp {
			after.Package = stamp
			request := check.Request{In: v.In, Program: v.Program, Limit: i.Home.Config.Checks.Timeout.Duration()}
			if report := check.Run(ctx, request); report.Fails(check.CLI) {
				failure.Error, failing = "The openclaw command no longer starts since its package changed.", check.CLI
				failure.Result.Steps = []openclaw.Step{{Name: "openclaw", StderrTail: report.Of(check.CLI).Detail}}
			}
			if v.Program.Stamp() != stamp {
				return nil // an install is still under way
			}
		}
		if overdue && failure.Error == "" {
			after.Reported = true
			failure.Error = fmt.Sprintf("The Gateway is meant to be running, and has not been ready for over %s: %v", limit, down)
			failure.Result.Steps = outageEvidence(ctx, v)
		}
		if failure.Error != "" && !i.alreadyKnown(v, failing) {
			found = new(outage(failure, now))
		}
	}
	if found == nil && status.Degradation() != "" && after.Channels.isOverdue(limit, now) && i.undisturbed(ctx, v) {
		if after.Channels.Reported = true; !i.alreadyKnown(v, check.Channels) {
			found = new(outage(openclaw.Failure{Kind: openclaw.Degraded, Error: check.Degraded(status)}, now))
		}
	}
	if after == before || ctx.Err() != nil {
		return nil
	}
	_, err := i.withPass(ctx, v.In, func(p *pass) {
		if p.journal.Patrol != before {
			return // another process got there first
		}
		if p.journal.Patrol = after; found != nil {
			p.see(*found)
		}
	})
	return err
}

// checkedReady reports that an incident's checks found the Gateway ready after a series of failed
// probes began. That ends the series, though the Gateway may be down again by the next probe.
func (i Intake) checkedReady(v *View, downSince, now time.Time) bool {
	if downSince.IsZero() {
		return false
	}
	all, _ := incident.Open(i.Home).All(v.In.Name()) // the handoff reports a damaged item
	return slices.ContainsFunc(all, func(inc incident.Incident) bool {
		r := inc.Report
		return r != nil && r.Of(check.Gateway).Status == check.Pass && r.Time.After(downSince) && !r.Time.After(now)
	})
}

// outageEvidence is why the Gateway last failed to start, or else why the database that would say so cannot be read.
func outageEvidence(ctx context.Context, v *View) []openclaw.Step {
	if v.unreadable {
		if _, err := v.In.ReadState(ctx); err != nil && !statedb.Locked(err) {
			return []openclaw.Step{{Name: "state database", StderrTail: err.Error()}}
		}
	}
	if b := v.LastBoot; b != nil && b.Fault != "" {
		return []openclaw.Step{{Name: "gateway start", StderrTail: b.Fault}}
	}
	return nil
}

func outage(failure openclaw.Failure, now time.Time) sighting {
	name := now.UTC().Format(time.RFC3339Nano)
	source := incident.Source{Kind: incident.FromPatrol, Name: name}
	return sighting{failure: failure, source: source, time: now, key: "outage " + name}
}

// File makes an incident of checks that fail, for a user who asks for a repair.
func (i Intake) File(ctx context.Context, v *View, failing check.Report) (incident.ID, error) {
	found := outage(failing.Failure(), time.Now())
	_, err := i.withPass(ctx, v.In, func(p *pass) { p.see(found) })
	return incident.NewID(v.In.Name(), found.key), err
}

// undisturbed is false while an update or a repair may explain what is seen.
func (i Intake) undisturbed(ctx context.Context, v *View) bool {
	if busy := v.In.Busy(ctx, v.Program, v.Runs); busy != nil && busy.Live {
		return false
	}
	held, _ := i.Home.Claims.List(ctx, time.Now()) // the handoff reports a damaged store
	return !slices.ContainsFunc(held, func(c claims.Claim) bool {
		return c.Installation == v.In.Name() && c.Live()
	})
}

// alreadyKnown reports an open incident that has seen this check fail, or has yet to be checked.
func (i Intake) alreadyKnown(v *View, failing check.Name) bool {
	open, _ := incident.Open(i.Home).Unsettled(v.In.Name()) // the handoff reports a damaged item
	return slices.ContainsFunc(open, func(inc incident.Incident) bool {
		// One that passed since its attempt has none left for a new outage.
		last := inc.LastAttempt()
		recovered := inc.State == incident.HandedOff && !inc.MayAttempt() && last.Checked
		return inc.Report == nil || (inc.Report.Of(failing).Status == check.Fail && !recovered)
	})
}
