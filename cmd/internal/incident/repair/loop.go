package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/queue"
)

// A repairRun takes one incident as far as it can go now.
type repairRun struct {
	Worker
	runner *Runner
	store  *incident.Store
	checks *sharedChecks

	inc      incident.Incident // as last stored
	progress progress

	// tellLater keeps what intake finds until the claim and the hold are given back, when close calls flush.
	tellLater event.Tell
	flush     func()

	hold   *queue.Hold
	taken  incident.Incident // as it was when the hold was taken
	claims []claims.Claim    // the installation's recent ones, ours aside
	prompt string            // as last saved
	agent  agent.Agent
	notes  []string      // what the attempt did, for the incident's reason
	watch  *serviceWatch // while the attempt runs programs

	restoreFacts *restoreFacts // as of the last checks
	changed      time.Time     // when a fix last changed a file
	damaged      []snapshot.ID // found so while unpacking
	disabled     []string      // the plugins that the attempt turned off
	guesses      []guess       // that stand, oldest first
}

func (r *Runner) newRun(view *intake.View, inc incident.Incident, checks *sharedChecks) *repairRun {
	tellLater, flush := r.Tell.Deferred()
	return &repairRun{
		Worker: *r.newWorker(view), runner: r, store: r.store(), checks: checks, inc: inc, tellLater: tellLater, flush: flush,
	}
}

// run is the repair loop: gather facts, decide, and do one step, which records what it did.
func (h *repairRun) run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(home.DropRefusal(err), h.close(ctx)) }()
	for {
		f, err := h.gather(ctx)
		if err != nil {
			return err
		}
		s := decide(f)
		if err := h.do(ctx, s, f); err != nil || s.action.isLast() {
			return err
		}
	}
}

func (h *repairRun) do(ctx context.Context, s step, f facts) error {
	why := f.explain(s.reason)
	switch s.action {
	case leave:
		return nil
	case announce:
		return h.announce()
	case wait:
		return h.wait(why)
	case takeHold:
		return h.takeHold()
	case copyAttempts:
		return h.change(func(inc *incident.Incident) error {
			inc.Attempts = append(inc.Attempts, f.unrecordedAttempts()...)
			return nil
		})
	case requeue:
		return h.apply(incident.Requeue, why)
	case retry:
		return h.apply(incident.Retry, why)
	case takeClaim:
		return h.takeClaim(ctx)
	case runChecks:
		return h.runChecks(ctx, f)
	case checkFully:
		h.progress.askFullChecks()
		return nil
	case reserve:
		return h.reserve(ctx)
	case beginAttempt:
		return h.beginAttempt(ctx)
	case adoptAttempt:
		h.progress.attempt = attemptCut
		h.progress.markChanged(true)
		h.note(why)
		return h.recordRestores()
	case findAgent, askUser, runFix, runRemedy, runAgent, checkAgain:
		return h.duringAttempt(ctx, func(ctx context.Context) error { return h.work(ctx, s, f) })
	case endAttempt:
		return h.endAttempt(s.reason, f)
	case judgeAttempt:
		return h.judgeAttempt()
	case resolve:
		return h.apply(incident.Resolve, h.inc.HealthSummary())
	case supersede:
		return h.supersede(why)
	case handOff:
		return h.handOff(why, f.nextStep(s.reason))
	}
	return fmt.Errorf("the repair has no step %q", s.action)
}

// work does the steps that take time, and that stopping the Gateway's service cancels.
func (h *repairRun) work(ctx context.Context, s step, f facts) error {
	switch s.action {
	case findAgent:
		return h.findAgent(ctx, f)
	case askUser:
		return h.askUser(ctx, f)
	case runFix:
		return h.runFix(ctx, s.fix, f)
	case runRemedy:
		return h.runRemedy(ctx, s.remedy, f)
	case runAgent:
		return h.runAgent(ctx, f)
	}
	return h.checkAgain(ctx, f)
}

// announce prints a diagnosis that was made with nobody listening.
func (h *repairRun) announce() error {
	err := h.change(func(inc *incident.Incident) error { inc.Untold = false; return nil })
	if err == nil {
		h.Tell(event.Item{Kind: event.Diagnosed, Incident: h.inc})
	}
	return err
}

// wait leaves the incident queued behind a live process.
func (h *repairRun) wait(why string) error {
	isNew := false
	err := h.change(func(inc *incident.Incident) error {
		if inc.State == incident.Working && h.hold != nil {
			return inc.Apply(incident.Requeue, why)
		}
		if isNew = inc.State == incident.Queued && inc.Reason != why; isNew {
			inc.SetReason(why)
		}
		return nil
	})
	if err == nil && isNew && h.hold == nil { // with the hold, close tells
		h.Tell(event.Item{Kind: event.Changed, Incident: h.inc})
	}
	return err
}

// takeHold keeps other processes off this incident.
func (h *repairRun) takeHold() (err error) {
	h.hold, err = h.store.Take(string(h.inc.ID))
	if errors.Is(err, queue.ErrHeld) {
		h.progress.hold = refused
		return nil
	}
	if err != nil {
		return err
	}
	h.progress.hold, h.taken = granted, h.inc
	err = h.reload() // another process may have handled it since it was listed
	h.taken = h.inc
	return err
}

// takeClaim keeps other processes off the installation.
func (h *repairRun) takeClaim(ctx context.Context) error {
	err := h.Claim(ctx, string(h.inc.ID), len(h.inc.Attempts))
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		// It may belong to another profile that shares the package.
		h.progress.claim = refused
		h.claims = append(h.claims, conflict.Claim)
		return nil
	}
	if err != nil {
		return err
	}
	h.progress.claim = granted
	// Only now can no other claim come or go.
	if err := h.listClaims(ctx); err != nil {
		return err
	}
	return h.apply(incident.Start, "holding claim "+string(h.Lease.ID()))
}

func (h *repairRun) supersede(why string) error {
	if h.inc.State == incident.Working {
		if err := h.apply(incident.Requeue, "a newer failure came"); err != nil {
			return err
		}
	}
	return h.apply(incident.Supersede, why)
}

// handOff records why nothing was launched.
func (h *repairRun) handOff(why, nextStep string) error {
	return h.change(func(inc *incident.Incident) (err error) {
		if inc.State == incident.HandedOff {
			inc.SetReason(why)
		} else {
			err = inc.Apply(incident.HandOff, why)
		}
		inc.NextStep = nextStep
		return err
	})
}

// close gives back the claim and the hold, and tells what changed.
func (h *repairRun) close(ctx context.Context) error {
	defer h.flush()
	h.watch.stop()
	var errs []error
	if h.Lease != nil {
		if h.inc.State == incident.Working && h.Lease.Claim().Attempted.IsZero() {
			errs = append(errs, home.DropRefusal(h.apply(incident.Requeue, "interrupted before any attempt")))
		}
		reason := "incident " + string(h.inc.State)
		if h.progress.serviceStopped {
			reason = intake.StoppedByOperator
		}
		// A fence is recorded in the claim and in the incident's reason; it is not our failure.
		if err := h.Release(ctx, reason); !errors.Is(err, claims.ErrFenced) {
			errs = append(errs, err)
		}
	}
	if h.hold != nil {
		errs = append(errs, h.hold.Release())
		h.flush()
		if h.inc.State != h.taken.State || h.inc.Reason != h.taken.Reason {
			h.Tell(event.Item{Kind: event.Changed, Incident: h.inc})
		}
	}
	return errors.Join(errs...)
}

func (h *repairRun) reload() error {
	inc, err := h.store.Get(string(h.inc.ID))
	if err == nil {
		h.inc = inc
	}
	return err
}

func (h *repairRun) change(fn func(*incident.Incident) error) error {
	inc, err := h.store.Change(h.inc.ID, fn)
	if err == nil {
		h.inc = inc
	}
	return err
}

func (h *repairRun) apply(e incident.Event, reason string) error {
	return h.change(func(inc *incident.Incident) error { return inc.Apply(e, reason) })
}
