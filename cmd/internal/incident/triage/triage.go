// Package triage is the handoff that a person asks for: collect what is known,
// save it beside OpenClaw's own support files, and give it to an agent.
package triage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// Options say what to collect.
type Options struct {
	// Failure is redacted. If it is nil, the newest open failure is taken, if any.
	Failure *openclaw.Failure
	Export  bool
	Version string   // clawtriage's, for the zip
	Self    []string // the command that runs clawtriage on this installation, but for the selectors
}

// A Case is one triage. Its exported fields are filled in as it goes.
type Case struct {
	Failure   *openclaw.Failure
	Diagnosis *cause.Diagnosis
	Report    *check.Report
	// Each path is "" if that file was not saved.
	PromptPath, FailurePath, BundlePath string
	BundleError                         string

	home    *home.Home
	view    *intake.View
	cli     openclaw.CLI
	options Options
	tell    event.Tell
	since   time.Time // when the failure began
	stamp   string    // tells this case's files from others
	prompt  string
}

// Open starts a case. It starts no process, and leaves each incident for once or watch to handle.
func Open(ctx context.Context, h *home.Home, in *openclaw.Installation, options Options, tell event.Tell) *Case {
	c := &Case{home: h, options: options, tell: tell, Failure: options.Failure, since: time.Now(), stamp: newStamp()}
	// Triage is for when things are broken, so a fault of our own home stops nothing.
	var err error
	if c.view, err = (intake.Intake{Home: h, Quiet: true, Tell: func(event.Item) {}}).Run(ctx, in); err != nil {
		tell.Say(event.Warning, in.Excerpt(err.Error(), 600))
	}
	if c.view == nil {
		c.view = intake.Blank(h, in)
	}
	c.cli = in.Unchecked(c.view.Program)
	if c.Failure != nil {
		c.Diagnosis = new(c.view.Diagnose(*c.Failure, ""))
		return c
	}
	open, _ := incident.Open(h).Unsettled(in.StateDir) // what can be read will do
	for _, inc := range open {
		if inc.State.Open() {
			c.Failure, c.Diagnosis, c.since = &inc.Failure, &inc.Diagnosis, inc.Time
			break
		}
	}
	return c
}

func (c *Case) request(ctx context.Context) check.Request {
	req := check.Request{
		In: c.view.In, Program: c.view.Program, Limit: c.home.Config.Checks.Timeout.Duration(),
		Gateway: c.view.Gateway(ctx), Since: c.since, Pending: c.Failure != nil && c.Failure.Kind == openclaw.UpdateFailure,
	}
	if c.Diagnosis != nil {
		req.Cause = c.Diagnosis.Cause
	}
	return req
}

// Collect checks the installation and saves the files. It fails only if ctx ends.
func (c *Case) Collect(ctx context.Context) error {
	if err := c.collect(ctx); err != nil {
		return err
	}
	c.save(ctx, false)
	return nil
}

func (c *Case) collect(ctx context.Context) error {
	got := collectBundle(ctx, bundleRequest{
		View: c.view, Check: c.request(ctx), Failure: c.Failure, Diagnosis: c.Diagnosis,
		Export: c.options.Export, Version: c.options.Version, Progress: func(text string) { c.tell.Say(event.Progress, text) },
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.Report, c.cli = &got.Report, got.CLI
	if c.Diagnosis == nil || c.Diagnosis.Cause == cause.Unknown {
		if now, ok := c.view.DiagnoseReport(got.Report); ok && (c.Diagnosis == nil || now.Cause != cause.RestartUnhealthy) {
			c.Diagnosis = &now
		}
	}
	if c.options.Export {
		c.saveBundle(got)
	}
	return nil
}

// ErrBusy means that a live process is at work on the installation.
var ErrBusy = errors.New("another process is at work on this installation")

// claim takes the claim. Manual triage is the way out of a fence, so what
// keeps cron out anyway only draws a warning, and the lease is nil.
func (c *Case) claim(ctx context.Context) (lease *claims.Lease, release func(), err error) {
	if busy := c.view.Program.Busy(ctx, c.view.Runs, time.Now()); busy != nil && busy.Live {
		return nil, nil, fmt.Errorf("%w: %s", ErrBusy, busy.Reason)
	}
	lease, err = c.home.Claims.Acquire(ctx, claims.Request{Installation: c.view.In.StateDir, Resources: repair.Resources(c.view), Subject: "triage"})
	conflict, conflicts := errors.AsType[*claims.ConflictError](err)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, nil, ctx.Err()
	case conflicts && conflict.Live():
		return nil, nil, fmt.Errorf("%w: %w", ErrBusy, err)
	case conflicts:
		c.tell.Say(event.Warning, fmt.Sprintf("%v. Going on, since you asked; afterwards lift it with: clawtriage debug release %s", err, conflict.Claim.ID))
		return nil, func() {}, nil
	case err != nil:
		c.tell.Say(event.Warning, fmt.Sprintf("cannot take the claim: %v. Going on, since you asked.", err))
		return nil, func() {}, nil
	}
	return lease, func() {
		if err := lease.Release(ctx, "triage ended"); err != nil {
			c.tell.Say(event.Warning, err.Error())
		}
	}, nil
}
