package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

// An Expectation says whether the Gateway is meant to be running.
type Expectation struct {
	Running bool
	// Stopped means that it was stopped on purpose, and must stay so.
	Stopped bool
	// Unsure means that its history could not be read.
	Unsure bool
	// Starting means that its process runs, and has yet to record its start.
	Starting bool
	Why      string // why it is not meant to run
}

// A Span is a time in which an update or a claim may have stopped the Gateway.
type Span struct{ From, To time.Time }

// Holds reports whether t lies in the span. A span with no end is still open.
func (s Span) Holds(t time.Time) bool {
	return !t.Before(s.From) && (s.To.IsZero() || !t.After(s.To))
}

// A History is what tells whether the Gateway is meant to run. The functions are called only when needed.
type History struct {
	Last       *statedb.Boot
	Unreadable bool // so Last may be out of date
	Work       func() []Span
	Service    func() service.State
}

// Expect decides whether the Gateway is meant to run.
func Expect(in *openclaw.Installation, h History) Expectation {
	last, hasCommands := h.Last, in.Commands().IsSet()
	switch {
	case last == nil && in.Service() == nil && !hasCommands && !h.Unreadable:
		return Expectation{Why: "it has no service and no recorded start"}
	case in.Gateway().Remote:
		return Expectation{Why: "it runs on another machine"}
	case h.Unreadable:
		wasRunning := hasCommands && (last == nil || !last.StoppedCleanly())
		return Expectation{Running: true, Unsure: !wasRunning && !h.Service().IsWanted()}
	case last == nil || !last.StoppedCleanly():
		return Expectation{Running: true}
	}
	for _, span := range h.Work() {
		if span.Holds(last.Ended) {
			return Expectation{Running: true}
		}
	}
	// A restart leaves a clean stop too, and a start that dies early leaves no record after it.
	if state := h.Service(); state.IsWanted() {
		return Expectation{Running: true, Starting: state == service.Running}
	}
	return Expectation{Stopped: true, Why: "it was stopped on purpose"}
}

// askGateway runs gateway status and health early, beside the other checks, if they will
// be needed and the HTTP probe finds a Gateway. It does not write to the report.
func (c *checker) askGateway(ctx context.Context, started Check) (status, health openclaw.Answer) {
	notAsked := func(why error) (status, health openclaw.Answer) {
		none := openclaw.Answer{Err: fmt.Errorf("not asked: %w", why)}
		return none, none
	}
	gateway := c.In.Gateway()
	switch {
	case !c.AskAnyway && !c.Gateway.Running:
		return notAsked(errors.New(c.Gateway.Why))
	case gateway.Remote:
		return notAsked(errors.New("the Gateway runs on another machine"))
	}
	// A Gateway that is still starting would fail an RPC that it passes once the
	// checks have waited for it.
	err := gateway.Ready(ctx)
	askAnyway := c.AskAnyway && c.Patience <= 0 && errors.Is(err, openclaw.ErrNotReady)
	if err != nil && !askAnyway {
		return notAsked(err)
	}
	if started.Status != Pass {
		return notAsked(errors.New("the Gateway answers, but the CLI did not start"))
	}
	if c.statusNeedless() {
		return gateway.Ask(ctx), c.health()
	}
	var wg sync.WaitGroup
	if c.AskAnyway || c.Cause == cause.PluginFailure {
		wg.Go(func() { health = c.health() })
	}
	status = c.status()
	wg.Wait()
	return status, health
}

// gatewayHealthy reports whether the Gateway is ready on the installed version and
// answers health. That proves RPC works, in half the time that gateway status takes.
func (c *checker) gatewayHealthy(ctx context.Context, installed string) bool {
	gateway := c.In.Gateway()
	return installed != "" && gateway.Ready(ctx) == nil && gateway.Version(ctx) == installed && c.health().Err == nil
}

func (c *checker) checkGateway(ctx context.Context) {
	if !c.Gateway.Running {
		c.add(Gateway, Skipped, c.Gateway.Why)
		c.report.Stopped = c.Gateway.Stopped
		return
	}
	gateway, err := c.In.Gateway(), c.steady()
	if err == nil {
		if err = gateway.Ready(ctx); err != nil {
			err = fmt.Errorf("the Gateway went down while it was being checked: %w", err)
		}
	}
	switch {
	case err != nil && c.Gateway.Unsure && !errors.Is(err, openclaw.ErrNotReady):
		c.add(Gateway, Unknown, "the Gateway is down, and whether it should run could not be read")
		return
	case err != nil:
		c.add(Gateway, Fail, err.Error())
		return
	}

	serving := gateway.Version(ctx)
	var rpc *Check
	answers := &Check{Status: Pass, Detail: "the Gateway answers"}
	if started := c.report.Of(CLI).Status == Pass; started && c.statusNeedless() {
		rpc = answers
	} else if started {
		answer := c.status()
		switch status := answer.RPC(); {
		case answer.Err != nil:
			rpc = &Check{Status: Unknown, Detail: answer.Err.Error()}
		case !status.OK:
			rpc = &Check{Status: Fail, Detail: "the Gateway does not answer RPC: " + status.Error}
		default:
			rpc = answers
			serving = cmp.Or(serving, status.Server.Version)
		}
	}
	switch installed := c.report.Version; {
	case (serving == "" && !openclaw.HidesVersion(installed)) || installed == "":
		c.add(Gateway, Unknown, "the Gateway is ready, but its version could not be compared with the installed one")
	case serving != "" && serving != installed:
		c.add(Gateway, Fail, versionMismatch(serving, installed))
	default:
		status := gateway.Readiness(ctx)
		status.Version = serving
		c.passGateway(status)
	}
	if c.Steady > 0 && gateway.Ready(ctx) != nil {
		rpc = &Check{Status: Fail, Detail: "the Gateway went down while it was being checked"}
	}
	if rpc != nil {
		c.add(RPC, rpc.Status, rpc.Detail)
	}
}

// passGateway records a Gateway that serves, and names the channels that fail.
func (c *checker) passGateway(g openclaw.GatewayStatus) {
	detail, degradation := "ready", g.Degradation()
	if g.Version != "" {
		detail += " on " + g.Version
	}
	if degradation != "" {
		detail += ", but degraded; " + degradation
	}
	if c.add(Gateway, Pass, detail); c.Channels && degradation != "" {
		c.add(Channels, Fail, Degraded(g))
	}
}

// Degraded words a degraded Gateway as a failure.
func Degraded(g openclaw.GatewayStatus) string { return "the Gateway serves, with " + g.Degradation() }

// DegradedChannels reads the channels' ids out of such a failure.
func DegradedChannels(f openclaw.Failure) []string {
	if _, list, found := strings.Cut(f.Error, "failing channels: "); found && f.Kind == openclaw.Degraded {
		return strings.Split(list, ", ")
	}
	return nil
}

func versionMismatch(serving, installed string) string {
	return fmt.Sprintf("version-mismatch: the Gateway runs %s, but %s is installed", serving, installed)
}
