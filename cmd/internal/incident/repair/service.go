package repair

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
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
	staysStopped bool // it was stopped on purpose, be it while it ran or after it crashed
}

func (h *handoff) gatewayFacts(ctx context.Context) gatewayFacts {
	g := gatewayFacts{expected: h.View.Gateway(ctx)}
	g.staysStopped, g.managed = h.CLI.ServiceStopped(ctx)
	if last := h.View.LastBoot; last != nil && last.StoppedCleanly() {
		// An update or a repair that stops the service leaves a clean stop behind too.
		g.staysStopped = g.expected.Stopped
	}
	return g
}

// A serviceWatch ends its context with errServiceStopped if someone stops the Gateway's service.
type serviceWatch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	poller sync.WaitGroup
}

func watchService(ctx context.Context, cli openclaw.CLI) *serviceWatch {
	w := &serviceWatch{}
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
		case !known || wasStopped || openclaw.InMaintenance(w.ctx):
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
