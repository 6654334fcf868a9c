package repair

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

var errServiceStopped = errors.New(intake.StoppedByOperator)

const (
	servicePoll = time.Second
	// A restart passes through the stopped state, so one sighting is not enough.
	stoppedPolls = 3
)

// gatewayFacts say whether the Gateway may be restarted.
type gatewayFacts struct {
	expected     check.Expectation
	managed      bool // a service manager answers for it
	answers      bool // ready or not
	staysStopped bool // it was stopped on purpose, be it while it ran or after it crashed
	leftStopped  bool // by a step of ours
}

// expectGateway says whether the Gateway is meant to run. Where no service manager can tell, the incident may.
func (w *Worker) expectGateway(ctx context.Context, inc incident.Incident) check.Expectation {
	in, expected := w.View.In, w.View.Gateway(ctx)
	if expected.Stopped && w.LeftStopped(w.View.LastBoot) {
		return check.Expectation{Running: true}
	}
	if expected.Running || in.Gateway().Remote || !stoppedForUpdate(inc, w.View.LastBoot) {
		return expected
	}
	newest, _ := w.Snapshots().Find("") // there may be none
	if in.Commands().IsSet() || (in.Service() == nil && newest.Has(snapshot.Definition)) || w.lostService(ctx, inc) != "" {
		return check.Expectation{Running: true}
	}
	return expected
}

// lostService is the path of a definition that is gone though nobody removed the service, or "".
// Its link still enables it, or the update that failed had stopped it.
func (w *Worker) lostService(ctx context.Context, inc incident.Incident) string {
	if w.View.In.Service() != nil {
		return ""
	}
	r := w.CLI.InspectService(ctx)
	if r.Orphaned || (r.LoadState == "not-found" && w.View.LastBoot != nil && stoppedForUpdate(inc, w.View.LastBoot)) {
		return r.Path
	}
	return ""
}

// gatewayFacts allows for a stop of our own, and for a service that comes back with changes.
func (w *Worker) gatewayFacts(ctx context.Context, inc incident.Incident, changes []snapshot.Change) gatewayFacts {
	g := gatewayFacts{expected: w.expectGateway(ctx, inc), answers: w.View.In.Gateway().Answers(ctx)}
	g.staysStopped, g.managed = w.View.In.Unchecked(w.View.Program).ServiceStopped(ctx)
	if last := w.View.LastBoot; last != nil && last.StoppedCleanly() {
		// An update or a repair that stops the service leaves a clean stop behind too.
		g.staysStopped = g.expected.Stopped
	}
	g.leftStopped = !g.answers && w.LeftStopped(w.View.LastBoot)
	isLost := slices.ContainsFunc(changes, snapshot.Change.IsLostService) || w.lostService(ctx, inc) != ""
	if g.leftStopped || (g.expected.Running && isLost) {
		g.expected, g.managed, g.staysStopped = check.Expectation{Running: true}, true, false
	}
	return g
}

// A serviceWatch ends its context with errServiceStopped if someone stops the Gateway's service.
type serviceWatch struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	poller  sync.WaitGroup
	ownStop func() bool // the attempt itself has stopped the service
}

func watchService(ctx context.Context, cli openclaw.CLI, ownStop func() bool) *serviceWatch {
	w := &serviceWatch{ownStop: ownStop}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	if stopped, managed := cli.ServiceStopped(ctx); managed {
		w.poller.Go(func() { w.poll(cli, stopped) })
	}
	return w
}

func (w *serviceWatch) poll(cli openclaw.CLI, wasStopped bool) {
	for seen := 0; seen < stoppedPolls; {
		select {
		case <-w.ctx.Done():
			return
		case <-time.After(servicePoll):
		}
		switch stopped, known := cli.ServiceStopped(w.ctx); {
		case known && !stopped:
			seen, wasStopped = 0, false
		case !known || wasStopped || w.ownStop() || openclaw.InMaintenance(w.ctx):
			seen = 0
		default:
			seen++
		}
	}
	w.cancel(errServiceStopped)
}

// stop ends the watch, if there is one.
func (w *serviceWatch) stop() {
	if w != nil {
		w.cancel(nil)
		w.poller.Wait()
	}
}
