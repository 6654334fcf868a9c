// Package triage is the handoff that a person asks for: collect what is known,
// save it beside OpenClaw's own support files, and give it to an agent.
package triage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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

	worker  *repair.Worker
	options Options
	inc     incident.Incident // the failure as the checks need it; it is not stored
	stamp   string            // tells this case's files from others
	prompt  string
}

// Open starts a case. It starts no process, and leaves each incident for once or watch to handle.
func Open(ctx context.Context, h *home.Home, in *openclaw.Installation, options Options, tell event.Tell) *Case {
	stamp := fmt.Sprintf("%s-%d", time.Now().UTC().Format("2006-01-02T15-04-05Z"), os.Getpid())
	c := &Case{options: options, stamp: stamp, inc: incident.Incident{Time: time.Now()}}
	// Triage is for when things are broken, so a fault of our own home stops nothing.
	view, err := intake.Quietly(h).Run(ctx, in)
	if err != nil {
		tell.Say(event.Warning, in.Excerpt(err.Error(), 600))
	}
	if view == nil {
		view = intake.Blank(h, in)
	}
	c.worker = repair.NewWorker(h, view, tell)
	if f := options.Failure; f != nil {
		c.inc.Failure, c.inc.Baseline, c.inc.Diagnosis = *f, f.Result.Before.Version, view.Diagnose(*f, "")
	} else {
		unsettled, _ := incident.Open(h).Unsettled(in.Name()) // what can be read will do
		i := slices.IndexFunc(unsettled, func(inc incident.Incident) bool { return inc.State.Open() })
		if i < 0 {
			return c
		}
		c.inc = unsettled[i]
	}
	c.Failure, c.Diagnosis = &c.inc.Failure, &c.inc.Diagnosis
	return c
}

func (c *Case) say(kind event.Kind, text string) { c.worker.Tell.Say(kind, text) }

// pending takes a failed update for incomplete, since a record alone does not name its target.
func (c *Case) pending(req check.Request) check.Request {
	req.Pending = c.inc.Failure.Kind == openclaw.UpdateFailure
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
		View: c.worker.View, Check: c.pending(c.worker.CheckRequest(ctx, c.inc)),
		Failure: c.Failure, Diagnosis: c.Diagnosis,
		Export: c.options.Export, Version: c.options.Version,
		Progress: func(text string) { c.say(event.Progress, text) },
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.Report, c.inc.Report, c.worker.CLI = &got.Report, &got.Report, got.CLI
	if c.Diagnosis == nil || c.Diagnosis.Cause == cause.Unknown {
		now, found := c.worker.View.DiagnoseReport(got.Report)
		if found && (c.Diagnosis == nil || now.Cause != cause.RestartUnhealthy) {
			c.Diagnosis, c.inc.Diagnosis = &now, now
		}
	}
	if c.options.Export {
		c.saveBundle(got)
	}
	return nil
}

// ErrBusy means that a live process is at work on the installation.
var ErrBusy = errors.New("another process is at work on this installation")

// errNoClaim means that the store cannot say who is at work, so nothing may launch.
var errNoClaim = errors.New("no agent was started, as the claim cannot be taken")

// claim takes the claim. Manual triage is the way out of a fence, so a fence,
// which keeps cron out anyway, only draws a warning.
func (c *Case) claim(ctx context.Context) error {
	view := c.worker.View
	if busy := view.In.Busy(ctx, view.Program, view.Runs); busy != nil && busy.Live {
		return fmt.Errorf("%w: %s", ErrBusy, busy.Reason)
	}
	err := c.worker.Claim(ctx, "triage", 0)
	if err == nil {
		if err = c.worker.Reserve(ctx); err != nil {
			c.release(ctx)
			c.worker.Lease = nil
		}
	}
	conflict, conflicts := errors.AsType[*claims.ConflictError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !conflicts:
		return fmt.Errorf("%w: %w", errNoClaim, err)
	case conflict.Live():
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
	const advice = "Going on, since you asked; afterwards lift it with: clawtriage debug release"
	c.say(event.Warning, fmt.Sprintf("%v. %s %s", err, advice, conflict.Claim.ID))
	return nil
}

func (c *Case) release(ctx context.Context) {
	if err := c.worker.Release(ctx, "triage ended"); err != nil {
		c.say(event.Warning, err.Error())
	}
}
