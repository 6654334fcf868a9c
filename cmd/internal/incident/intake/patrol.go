package intake

import (
	"context"
	"errors"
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

	Ready    time.Time     `json:"ready,omitzero"`  // when the last Gateway to be ready was first seen so
	Served   time.Time     `json:"served,omitzero"` // the start of the last Gateway that was seen to work for minutes
	Config   servedConfig  `json:"config,omitzero"`
	Channels channelMemory `json:"channels,omitzero"`
	Turns    turnsMemory   `json:"turns,omitzero"`
}

// A patrol is one round.
type patrol struct {
	Intake
	*View
	patrolMemory
	status openclaw.GatewayStatus
	now    time.Time
}

// Patrol looks for the outages that leave no record: a Gateway that is meant to run and is dead, hung, degraded
// or unanswering, and a CLI that no longer starts since its package changed.
// It probes, and may wait or start a process, so it is not part of Run.
func (i Intake) Patrol(ctx context.Context, v *View) error {
	if v.Program.CLI == "" {
		return nil // only an installation that was located can fail
	}
	p := &patrol{Intake: i, View: v, patrolMemory: v.patrol, now: time.Now()}
	expected := v.Gateway(ctx)
	if expected.Running && !expected.Unsure {
		p.status = v.In.Gateway().Readiness(ctx)
		if p.status.Down == nil {
			p.noteServing(ctx)
		}
	}
	if p.status.Down == nil || p.checkedReady() {
		p.patrolMemory.DownSince, p.Reported, p.Unsure = time.Time{}, false, false
	}
	if since := p.patrolMemory.DownSince; p.status.Down != nil && (since.IsZero() || since.After(p.now)) {
		p.patrolMemory.DownSince = p.now.UTC()
	}

	var found *sighting
	for _, look := range []func(context.Context) (openclaw.Failure, check.Name){p.isDown, p.cliFails, p.channelFails, p.turnsFail} {
		if failure, failing := look(ctx); failure.Error != "" && !p.alreadyKnown(failing) {
			found = new(outage(failure, time.Now()))
			break
		}
	}
	if p.patrolMemory == v.patrol && found == nil || ctx.Err() != nil {
		return nil
	}
	_, err := i.withPass(ctx, v.In, func(pass *pass) {
		if pass.journal.Patrol != v.patrol {
			return // another process got there first
		}
		pass.journal.Patrol = p.patrolMemory
		if found != nil {
			pass.see(*found)
		}
	})
	if err == nil {
		v.patrol = p.patrolMemory
	}
	return err
}

func (p *patrol) noteServing(ctx context.Context) {
	started := p.now.Add(-p.status.Uptime).UTC()
	if started.After(p.Ready) || p.Ready.After(p.now) {
		p.Ready = p.now.UTC()
	}
	p.Channels = p.Channels.next(p.status, p.InstallStamp(), p.now)
	p.noteTurns(ctx, started)
	p.watchConfig(ctx, p.View)
	isWell := p.status.Uptime >= statedb.StableAfter && len(p.status.FailingChannels) == 0 && p.Turns.Trouble == ""
	if isWell && started.Sub(p.patrolMemory.Served).Abs() > time.Minute { // the probe's own delay makes one start look like many
		p.patrolMemory.Served = started
		if written := p.In.ConfigWritten(); written.Before(started) {
			p.Config = servedConfig{configHash(p.In), written.UTC()}
		}
	}
}

func (p *patrol) cliFails(ctx context.Context) (f openclaw.Failure, _ check.Name) {
	stamp := p.Program.Stamp()
	// A package seen for the first time is only tried if it is visibly incomplete.
	if p.Package == "" && !check.MissingFiles(ctx, p.In, p.Program) {
		p.Package = stamp
	}
	if p.Package == stamp || !p.undisturbed(ctx, p.View) {
		return f, ""
	}
	report := check.Run(ctx, check.Request{In: p.In, Program: p.Program, Limit: p.Home.Config.Checks.Timeout.Duration()})
	if p.Program.Stamp() != stamp {
		return f, "" // an install is still under way
	}
	p.Package = stamp
	if report.Fails(check.CLI) {
		f.Kind, f.Error = openclaw.Outage, "The openclaw command no longer starts since its package changed."
		f.Result.Steps = []openclaw.Step{{Name: "openclaw", StderrTail: report.Of(check.CLI).Detail}}
	}
	return f, check.CLI
}

func (p *patrol) isDown(ctx context.Context) (f openclaw.Failure, _ check.Name) {
	if p.status.Down == nil || p.Reported || !p.undisturbed(ctx, p.View) {
		return f, ""
	}
	verdict, limit := p.judgeOutage(ctx), p.Home.Config.Checks.Outage.Duration()
	downFor := time.Since(p.patrolMemory.DownSince)
	switch {
	case verdict == nil:
		p.patrolMemory.DownSince = time.Time{}
	case errors.Is(verdict, openclaw.ErrStopped) && downFor < limit, errors.Is(verdict, openclaw.ErrSlow) && downFor < openclaw.StartCap:
	case p.isBeingEdited(ctx), !p.undisturbed(ctx, p.View):
	case errors.Is(verdict, openclaw.ErrDied), errors.Is(verdict, openclaw.ErrHung), errors.Is(verdict, openclaw.ErrSlow):
		f.Error = fmt.Sprintf("The Gateway is meant to be running, and %v", verdict)
	case p.now.Sub(p.patrolMemory.DownSince) >= limit:
		f.Error = fmt.Sprintf("The Gateway is meant to be running, and has not been ready for over %s: %v", limit, verdict)
	}
	p.Reported = f.Error != ""
	if p.Reported { // the incident's checks will try the CLI
		f.Kind, f.Result.Steps, p.Package = openclaw.Outage, outageEvidence(ctx, p.View), p.Program.Stamp()
	}
	return f, check.Gateway
}

func (p *patrol) channelFails(ctx context.Context) (f openclaw.Failure, _ check.Name) {
	limit := p.Home.Config.Checks.Outage.Duration()
	if p.status.Degradation() == "" || !p.Channels.isOverdue(limit, p.now) || !p.undisturbed(ctx, p.View) {
		return f, ""
	}
	p.Channels.Reported = true
	return openclaw.Failure{Kind: openclaw.Degraded, Error: check.Degraded(p.status)}, check.Channels
}

// checkedReady reports that an incident's checks found the Gateway ready after a series of failed
// probes began. That ends the series, though the Gateway may be down again by the next probe.
func (p *patrol) checkedReady() bool {
	downSince := p.patrolMemory.DownSince
	if downSince.IsZero() {
		return false
	}
	all, _ := incident.Open(p.Home).All(p.In.Name()) // the handoff reports a damaged item
	return slices.ContainsFunc(all, func(inc incident.Incident) bool {
		r := inc.Report
		return r != nil && r.Of(check.Gateway).Status == check.Pass && r.Time.After(downSince) && !r.Time.After(p.now)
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
	if failing.IsUnanswered() {
		found.failure.Kind = openclaw.Unanswered
	}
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
func (p *patrol) alreadyKnown(failing check.Name) bool {
	open, _ := incident.Open(p.Home).Unsettled(p.In.Name()) // the handoff reports a damaged item
	return slices.ContainsFunc(open, func(inc incident.Incident) bool {
		// One that passed since its attempt has none left for a new outage.
		last := inc.LastAttempt()
		recovered := inc.State == incident.HandedOff && !inc.MayAttempt() && last.Checked
		if failing == check.Turns {
			return inc.Failure.Kind == openclaw.Unanswered && isSameCause(inc.Failure.Error, p.Turns.Trouble)
		}
		return inc.Report == nil || (inc.Report.Of(failing).Status == check.Fail && !recovered)
	})
}
