package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/fsm"
	"github.com/clawtriage/clawtriage/queue"
)

// A handoff is one look at one incident.
type handoff struct {
	*Runner
	store  *incident.Store
	view   *intake.View
	inc    incident.Incident // as last stored
	claims []claims.Claim
	cli    openclaw.CLI // with the Node that the last checks found to work
	prompt string       // as last saved
	// serviceStopped says that someone stopped the Gateway during the attempt.
	serviceStopped bool
}

func (h *handoff) run(ctx context.Context) error {
	if h.inc.Untold {
		if err := h.change(func(inc *incident.Incident) error { inc.Untold = false; return nil }); err != nil {
			return err
		}
		h.Tell(event.Item{Kind: event.Diagnosed, Incident: h.inc})
	}
	if !h.due(ctx) {
		return nil
	}
	if h.inc.State == incident.Working || !h.view.Newest.Supersedes(h.inc) {
		// Waiting takes no hold: moving the incident to and fro would wake the watcher without end.
		if waiting, err := h.waitForOthers(ctx); waiting || err != nil {
			return err
		}
	}
	hold, err := h.store.Take(string(h.inc.ID))
	if errors.Is(err, queue.ErrHeld) {
		return nil
	}
	if err != nil {
		return err
	}
	// Another process may have handled it since it was listed.
	if h.inc, err = h.store.Get(string(h.inc.ID)); err != nil {
		return errors.Join(err, hold.Release())
	}
	before := h.inc
	if h.inc.State.Open() && h.due(ctx) {
		err = h.advance(ctx)
	}
	if _, refused := errors.AsType[*fsm.RefusedError](err); refused {
		err = nil // the operator dismissed or retried it meanwhile
	}
	if h.inc.State != before.State || h.inc.Reason != before.Reason {
		h.Tell(event.Item{Kind: event.Changed, Incident: h.inc})
	}
	return errors.Join(err, hold.Release())
}

func (h *handoff) advance(ctx context.Context) (err error) {
	if h.claims, err = h.recentClaims(ctx, h.inc); err != nil {
		return err
	}
	if err := h.adoptAttempts(); err != nil {
		return err
	}
	if h.inc.State == incident.Working {
		// We hold it, so the worker that left it so is dead.
		if h.liveWork(ctx) != "" {
			return nil
		}
		if last := h.inc.LastAttempt(); last != nil && last.Ended.IsZero() {
			return h.conclude(ctx, "clawtriage was stopped during the attempt")
		}
		if err := h.apply(incident.Requeue, "its worker died before any attempt"); err != nil {
			return err
		}
	}
	if newest := h.view.Newest; newest.Supersedes(h.inc) {
		return h.apply(incident.Supersede, newest.Reason())
	}
	if h.inc.State == incident.HandedOff && h.options().Repair && h.forbidden() == "" && h.blocker() == nil {
		if err := h.apply(incident.Requeue, "offered for repair"); err != nil {
			return err
		}
	}
	if h.inc.State == incident.Queued {
		return h.claimAndHandle(ctx)
	}
	if h.liveWork(ctx) != "" {
		return nil // checks made in the midst of someone's work would say nothing
	}
	return h.recheck(ctx)
}

// adoptAttempts makes the incident agree with the claims, which are the authority on attempts.
func (h *handoff) adoptAttempts() error {
	for _, c := range slices.Backward(h.claims) {
		if c.Subject != string(h.inc.ID) || c.Attempted.IsZero() || c.Attempts <= len(h.inc.Attempts) {
			continue
		}
		if err := h.change(func(inc *incident.Incident) error {
			for len(inc.Attempts) < c.Attempts {
				inc.Attempts = append(inc.Attempts, incident.Attempt{Claim: c.ID, Started: c.Attempted})
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// liveWork names a process that is verifiably at work on the installation, or returns "".
func (h *handoff) liveWork(ctx context.Context) string {
	for _, c := range h.claims {
		if conflict := (&claims.ConflictError{Claim: c}); c.State.Open() && conflict.Live() {
			return conflict.Error()
		}
	}
	if busy := h.view.Program.Busy(ctx, h.view.Runs, time.Now()); busy != nil && busy.Live {
		return busy.Reason
	}
	return ""
}

// blocker returns the fence or unverifiable claim on the installation, or nil.
func (h *handoff) blocker() *claims.ConflictError {
	for _, c := range h.claims {
		if conflict := (&claims.ConflictError{Claim: c}); c.State.Open() && !conflict.Live() {
			return conflict
		}
	}
	return nil
}

func (h *handoff) waitForOthers(ctx context.Context) (waiting bool, err error) {
	if h.claims, err = h.recentClaims(ctx, h.inc); err != nil {
		return false, err
	}
	who := h.liveWork(ctx)
	if who == "" {
		return false, nil
	}
	// Whoever has claimed this very incident will tell of it.
	taken := slices.ContainsFunc(h.claims, func(c claims.Claim) bool {
		return c.Subject == string(h.inc.ID) && (&claims.ConflictError{Claim: c}).Live()
	})
	if taken || h.inc.State != incident.Queued || h.inc.Reason == waitingFor(who) {
		return true, nil
	}
	said := false
	err = h.change(func(inc *incident.Incident) error {
		if said = inc.State == incident.Queued && inc.Reason != waitingFor(who); said {
			inc.SetReason(waitingFor(who))
		}
		return nil
	})
	if said && err == nil {
		h.Tell(event.Item{Kind: event.Changed, Incident: h.inc})
	}
	return true, err
}

func waitingFor(who string) string { return "waiting: " + who }

// wait leaves the incident queued behind a live process.
func (h *handoff) wait(who string) error {
	return h.change(func(inc *incident.Incident) error {
		if inc.State == incident.Working {
			return inc.Apply(incident.Requeue, waitingFor(who))
		}
		inc.SetReason(waitingFor(who))
		return nil
	})
}

func (h *handoff) claimAndHandle(ctx context.Context) (err error) {
	if who := h.liveWork(ctx); who != "" {
		return h.wait(who)
	}
	lease, err := h.Home.Claims.Acquire(ctx, claims.Request{
		Installation: h.In.StateDir, Resources: Resources(h.view), Subject: string(h.inc.ID), Attempts: len(h.inc.Attempts),
	})
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		if conflict.Live() {
			return h.wait(conflict.Error())
		}
		// It may belong to another profile that shares the package.
		h.claims = append(h.claims, conflict.Claim)
		return h.recheck(ctx)
	}
	if err != nil {
		return err
	}
	defer func() {
		reason := "incident " + string(h.inc.State)
		if h.serviceStopped {
			reason = intake.StoppedByOperator
		}
		h.unreleased = func(ctx context.Context) error { return lease.Release(ctx, reason) }
		err = errors.Join(err, h.release(ctx))
	}()
	// Only now can no other claim come or go. Ours is neither work to wait for nor a blocker.
	if h.claims, err = h.recentClaims(ctx, h.inc); err != nil {
		return err
	}
	h.claims = slices.DeleteFunc(h.claims, func(c claims.Claim) bool { return c.ID == lease.ID() })
	if err := h.apply(incident.Start, "holding claim "+string(lease.ID())); err != nil {
		return err
	}
	err = h.handle(ctx, lease)
	if h.inc.State == incident.Working && lease.Claim().Attempted.IsZero() {
		err = errors.Join(err, h.apply(incident.Requeue, "interrupted before any attempt"))
	}
	return err
}

// Resources are what a claim on the installation must list.
func Resources(view *intake.View) []string {
	if view.Program.Root == "" {
		return []string{view.In.StateDir}
	}
	return []string{view.In.StateDir, view.Program.Root}
}

// refresh takes in what happened meanwhile.
func (h *handoff) refresh(ctx context.Context) error {
	view, err := h.look(ctx)
	if view == nil {
		return err
	}
	h.view = view // a fault of one source is reported by the next pass
	// A fuller copy may have named another cause.
	inc, err := h.store.Get(string(h.inc.ID))
	if err == nil {
		h.inc = inc
	}
	return err
}

func (h *handoff) change(fn func(*incident.Incident) error) error {
	inc, err := h.store.Change(h.inc.ID, fn)
	if err == nil {
		h.inc = inc
	}
	return err
}

func (h *handoff) apply(event incident.Event, reason string) error {
	return h.change(func(inc *incident.Incident) error { return inc.Apply(event, reason) })
}
