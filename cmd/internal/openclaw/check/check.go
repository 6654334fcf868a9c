// Package check measures an installation as it is now. A broken openclaw or
// Node is a finding, never an error, and what cannot be measured is unknown.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// maxDetail bounds each text in a report.
const maxDetail = 400

// A Request says what to measure.
type Request struct {
	In      *openclaw.Installation
	Program openclaw.Program
	Limit   time.Duration // for each command
	Gateway Expectation
	// Patience is how long a Gateway that may be starting gets to become ready.
	Patience time.Duration
	// Steady is how long the Gateway must stay up, when it has been crashing after its start.
	Steady time.Duration
	// Quick ends the checks early if the Gateway is down, before Doctor has run.
	Quick bool
	// Channels makes a degraded Gateway fail a check.
	Channels bool
	// Turns makes failing turns fail a check. NeedsAnswer makes it unknown until one has been answered.
	Turns, NeedsAnswer bool
	// Command is the user's own check, if any.
	Command []string
	// AskAnyway asks for the status and health of a Gateway that answers, whether or not it is ready or meant to run.
	AskAnyway bool
	// Floor, if set, is the oldest version that may be installed.
	Floor string
	// Cause is the diagnosed cause, if any, and Since when its failure began.
	Cause cause.ID
	Since time.Time
	// Pending says that the failure was an update whose target is not installed yet.
	Pending bool
	// Tolerated are the ids of Doctor's errors that the Gateway has served with. They count as warnings.
	Tolerated []string
	// Memo, if set, holds the answers of commands that need not run again.
	Memo *Memo
}

// A Survey is a report together with what the Gateway says of its status and health.
type Survey struct {
	Report
	CLI                        openclaw.CLI // with the Node that works
	StatusAnswer, HealthAnswer openclaw.Answer
}

type checker struct {
	Request
	cli    openclaw.CLI
	report Report
	// Each runs its command at most once, whoever asks.
	status, health func() openclaw.Answer
	// statusNeedless is true if the Gateway is healthy, so that gateway status need not run.
	statusNeedless func() bool
	// steady waits until the Gateway is ready, and has stayed so.
	steady func() error
}

// Run measures the installation. It runs the other checks while it waits for
// Doctor's lint, which is by far the slowest. Discard the result if ctx ended meanwhile.
func Run(ctx context.Context, req Request) Survey {
	c := &checker{Request: req, cli: openclaw.CLI{In: req.In, Program: req.Program}}
	c.report.Time = time.Now().UTC()
	c.report.Version = req.In.Excerpt(req.Program.Package().Version, 64)
	if req.Program.CLI == "" {
		// Cron's bare PATH must not pass for a broken install.
		c.add(CLI, Unknown, "openclaw was not found; name it with --openclaw PATH")
		c.report.Host = InspectHost(ctx, req.In, req.Program, "", req.Since)
		none := openclaw.Answer{Err: errors.New("not asked: openclaw was not found")}
		return Survey{Report: c.report, CLI: c.cli, StatusAnswer: none, HealthAnswer: none}
	}

	if req.Quick && req.Gateway.Running && !req.Gateway.Unsure {
		if down := c.cli.AwaitReady(ctx, req.Patience); down != nil {
			return c.measureQuickly(ctx, down)
		}
	}
	// The Gateway is watched while the commands run. If it goes down, quick checks end there.
	outer, waiter := ctx, c.cli
	ctx, cancel := context.WithCancel(ctx)
	endsEarly := req.Quick && req.Memo == nil && !req.Gateway.Unsure
	c.steady = sync.OnceValue(func() error {
		err := waiter.AwaitReady(outer, req.Patience)
		if err == nil && req.Steady > 0 {
			err = req.In.Gateway().StaysReady(outer, req.Steady)
		}
		if err != nil && endsEarly {
			cancel()
		}
		return err
	})
	if req.Gateway.Running {
		go c.steady() //nolint:errcheck // a later call collects the result
	}
	memo := cmp.Or(req.Memo, &Memo{})
	launch := memo.start(ctx, c)
	c.cli, c.report.Version = launch.cli, cmp.Or(launch.version, c.report.Version)
	c.report.NodeVersion = launch.nodeVersion
	c.status, c.health = memo.status, memo.health
	c.statusNeedless = sync.OnceValue(func() bool { return c.gatewayHealthy(ctx, launch.version) })

	var s Survey
	var facts Host
	var wg sync.WaitGroup
	wg.Go(func() { facts = InspectHost(ctx, req.In, req.Program, launch.nodeVersion, req.Since) })
	wg.Go(func() { s.StatusAnswer, s.HealthAnswer = c.askGateway(ctx, launch.started) })
	c.checkCLI(launch)
	c.checkVersion()
	c.checkGateway(ctx)
	if c.Cause == cause.PluginFailure {
		c.checkPlugins(ctx)
	}
	wg.Wait()
	if endsEarly && req.Gateway.Running && c.steady() != nil {
		c.report.Checks, c.report.Findings = nil, nil
		return c.measureQuickly(outer, c.steady())
	}
	c.checkTurns(ctx)
	c.checkCommand(ctx)
	c.report.Host = facts
	c.checkCause()
	s.Report, s.CLI = c.report, c.cli
	return s
}

// measureQuickly reports a Gateway that is down, with what can be learnt in a second.
func (c *checker) measureQuickly(ctx context.Context, down error) Survey {
	c.report.Quick = true
	launch := c.launch(ctx)
	if launch.started.Status == Fail {
		c.add(CLI, Fail, launch.started.Detail)
	}
	c.add(Gateway, Fail, down.Error())
	return Survey{Report: c.report, CLI: launch.cli}
}

func (c *checker) add(name Name, status Status, detail string) {
	c.report.Checks = append(c.report.Checks, Check{Name: name, Status: status, Detail: c.In.Excerpt(detail, maxDetail)})
}

func (c *checker) checkVersion() {
	if order, ok := openclaw.CompareVersions(c.report.Version, c.Floor); ok && order < 0 {
		c.add(Version, Fail, fmt.Sprintf("%s is installed; expected %s or later", c.report.Version, c.Floor))
	}
}

func (c *checker) checkCause() {
	present, known, detail := c.report.Host.shows(c.Cause)
	provedByDoctor := c.Cause == cause.InvalidConfig || c.Cause == cause.MissingModule
	switch {
	case known && present:
		c.add(Cause, Fail, "still there: "+detail)
	case known && c.Cause == cause.NodeUnsupported && c.Pending:
		c.add(Cause, Skipped, detail+"; the update's target may need a newer one")
	case provedByDoctor && c.report.Of(Doctor).Status != Pass:
		// The other checks already say what is known.
	case known || provedByDoctor:
		c.add(Cause, Pass, "the cause has since gone away: "+cmp.Or(detail, "Doctor runs and finds no error"))
	}
}
