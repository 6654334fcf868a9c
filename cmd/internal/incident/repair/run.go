package repair

import (
	"context"
	"errors"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/queue"
)

// A repairRun takes one incident as far as it can go now.
type repairRun struct {
	*Worker
	facts
	runner *Runner
	store  *incident.Store
	checks *sharedChecks

	// tellLater keeps what intake finds until the claim and the hold are given back, when close calls flush.
	tellLater event.Tell
	flush     func()

	hold      *queue.Hold
	taken     incident.Incident // as it was when the hold was taken
	prompt    string            // as last saved
	toldCause cause.ID
	reused    bool // the last checks shared commands that ran for another incident

	attempt
}

func (r *Runner) newRun(view *intake.View, inc incident.Incident, checks *sharedChecks) *repairRun {
	h := &repairRun{Worker: NewWorker(r.Home, view, r.Tell), facts: facts{inc: inc}, runner: r, store: r.store(), checks: checks}
	h.tellLater, h.flush = r.Tell.Deferred()
	h.toldCause = inc.Diagnosis.Cause
	return h
}

// run takes the hold on the incident and then the claim on the installation, checks, and does what decide says.
func (h *repairRun) run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(home.DropRefusal(err), h.close(ctx)) }()
	if ctx.Err() != nil {
		return nil
	}
	next, err := h.takeUp(ctx)
	if err == nil && next.action == goOn {
		next, err = h.assess(ctx)
	}
	if err = errors.Join(err, h.announce(err == nil && next.changes())); err == nil && next.changes() {
		next, err = h.prepareAttempt(ctx, next)
	}
	switch {
	case err != nil, ctx.Err() != nil: // what was read while stopping cannot be trusted
		return err
	case next.changes():
		return h.runAttempt(ctx, next)
	}
	return h.conclude(ctx, next)
}

func (s step) changes() bool { return s.action == apply || s.action == runAgent }

// takeUp returns goOn once the incident is held and is to be checked. It has the claim then, if it is queued.
func (h *repairRun) takeUp(ctx context.Context) (step, error) {
	if err := h.gather(ctx); err != nil {
		return step{}, err
	}
	if next := mayHold(h.facts); next.action != goOn {
		return next, nil
	}
	if err := h.takeHold(); err != nil || h.hold == nil {
		return do(leave), err
	}
	next, err := h.reopen(ctx)
	h.repeats = h.mayRepeat()
	if err != nil || next.action != goOn || (h.inc.State != incident.Queued && !h.repeats) {
		return next, err
	}
	if err := h.takeClaim(ctx); err != nil || h.hasClaim {
		return next, err
	}
	return mayCheck(h.facts), nil // with the claim that is in the way
}

// reopen brings a held incident up to date with what dead workers and the user have done.
func (h *repairRun) reopen(ctx context.Context) (step, error) {
	for {
		if err := h.gather(ctx); err != nil || !h.inc.State.Open() {
			return do(leave), err
		}
		err := errors.Join(h.copyAttempts(), h.retryAfterLostGuess())
		next := mayCheck(h.facts)
		switch {
		case err != nil:
		case next.action == requeue:
			err = h.apply(incident.Requeue, h.explain(next.reason))
		case next.action == retry:
			err = h.apply(incident.Retry, h.explain(next.reason))
		default:
			return next, nil
		}
		if err != nil {
			return next, err
		}
	}
}

func (h *repairRun) copyAttempts() error {
	missing := h.unrecordedAttempts()
	if len(missing) == 0 {
		return nil
	}
	return h.change(func(inc *incident.Incident) error {
		inc.Attempts = append(inc.Attempts, missing...)
		return nil
	})
}

// assess runs the checks, and the slow ones too if the decision needs them.
func (h *repairRun) assess(ctx context.Context) (step, error) {
	for full := false; ; full = true {
		if err := h.runChecks(ctx, full); err != nil {
			return step{}, err
		}
		if next := decide(h.facts); next.action != checkFully {
			return next, nil
		}
	}
}

// conclude records how a run ends that makes no attempt.
func (h *repairRun) conclude(ctx context.Context, s step) error {
	why := h.explain(s.reason)
	switch s.action {
	case wait:
		return h.wait(why)
	case adoptAttempt:
		h.note(why)
		return h.endCutAttempt(ctx)
	case judgeAttempt:
		return h.judgeAttempt()
	case resolve:
		return h.apply(incident.Resolve, h.inc.HealthSummary())
	case supersede:
		return h.supersede(why)
	case handOff:
		return h.handOff(why, h.nextStep(s.reason))
	}
	return nil
}

// wait leaves the incident queued behind a live process.
func (h *repairRun) wait(why string) error {
	isNew := false
	err := h.change(func(inc *incident.Incident) error {
		if inc.State == incident.Working && h.hold != nil {
			return inc.Apply(incident.Requeue, why)
		}
		isNew = inc.State == incident.Queued && inc.Reason != why
		if isNew {
			inc.SetReason(why)
		}
		return nil
	})
	if err == nil && isNew && h.hold == nil { // with the hold, close tells
		h.tellLater(event.Item{Kind: event.Changed, Incident: h.inc})
	}
	return err
}

// takeHold keeps other processes off this incident. If one of them has it, the hold stays nil.
func (h *repairRun) takeHold() (err error) {
	h.hold, err = h.store.Take(string(h.inc.ID))
	if errors.Is(err, queue.ErrHeld) {
		return nil
	}
	if err != nil {
		return err
	}
	h.taken = h.inc
	err = h.reload() // another process may have handled it since it was listed
	h.taken = h.inc
	return err
}

// takeClaim keeps other processes off the installation.
func (h *repairRun) takeClaim(ctx context.Context) error {
	err := h.Claim(ctx, string(h.inc.ID), len(h.inc.Attempts))
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		// It may belong to another profile that shares the package.
		h.claims = append(h.claims, conflict.Claim)
		return nil
	}
	if err != nil {
		return err
	}
	h.hasClaim = true
	// Only now can no other claim come or go.
	if err := errors.Join(h.listClaims(ctx), h.copyAttempts()); err != nil {
		return err
	}
	if h.repeats { // it stays as it is, unless there is something to do
		return nil
	}
	return h.start()
}

func (h *repairRun) start() error {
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
	if h.toldCause != h.inc.Diagnosis.Cause {
		errs = append(errs, home.DropRefusal(h.announce(true)))
	}
	if h.Lease != nil {
		if h.inc.State == incident.Working && h.Lease.Claim().Attempted.IsZero() {
			errs = append(errs, home.DropRefusal(h.apply(incident.Requeue, "interrupted before any attempt")))
		}
		reason := "incident " + string(h.inc.State)
		if h.serviceStopped {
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
