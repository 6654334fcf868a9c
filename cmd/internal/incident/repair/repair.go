// Package repair drains the queue of incidents for one installation:
//
//	claim -> check -> [remedy or agent -> check again] -> record -> release
//
// Nothing is changed or spent unless Options.Repair or the incident's own
// request asks for it, and only the checks can call an incident repaired.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Options are the user's handoff flags.
type Options struct {
	Repair    bool
	Grant     bool
	NoRestart bool
	Agent     agent.Name // "" leaves the choice to config, then to what is installed
}

// A Runner handles the incidents of one installation.
type Runner struct {
	Home    *home.Home
	In      *openclaw.Installation
	Options Options
	Tell    event.Tell
	// Confirm, if set, is asked before an attempt that may launch an agent.
	Confirm func(ctx context.Context, question string) bool
	// Follows is the runner that this one replaces. Their passes must not overlap.
	Follows *Runner

	// unreleased gives up a claim that the store would not let go of earlier.
	// While it is set, this process holds that claim and can take no other.
	unreleased func(context.Context) error
}

// Run takes in what is new and handles every incident that is due. It carries
// on past an error and returns them all. Calls must not overlap.
func (r *Runner) Run(ctx context.Context) error {
	// A dead owner's claim must be settled first, since intake reads when its attempt ended.
	reclaimErr := errors.Join(r.release(ctx), r.reclaim(ctx))
	view, intakeErr := r.look(ctx)
	if view == nil || reclaimErr != nil {
		return errors.Join(reclaimErr, intakeErr)
	}
	// The patrol comes last so that it can see which outages an incident already covers.
	return errors.Join(intakeErr, r.drain(ctx, view), r.patrol(ctx, view), ctx.Err())
}

// Look only takes in what is new, and may be called while Run is at work.
// It reports no error, because Run meets the same ones.
func (r *Runner) Look(ctx context.Context) { _, _ = r.look(ctx) }

func (r *Runner) store() *incident.Store { return incident.Open(r.Home) }

func (r *Runner) intake() intake.Intake {
	return intake.Intake{Home: r.Home, Tell: r.Tell, NoRestart: r.Options.NoRestart}
}

// look runs intake on the installation as it is now.
func (r *Runner) look(ctx context.Context) (*intake.View, error) {
	return r.intake().Run(ctx, r.In.Reload())
}

// release gives up the claim we hold, if any. After an error the next pass tries again.
func (r *Runner) release(ctx context.Context) error {
	for ; r.Follows != nil && r.unreleased == nil; r.Follows = r.Follows.Follows {
		r.unreleased = r.Follows.unreleased
	}
	r.Follows = nil
	if r.unreleased == nil {
		return nil
	}
	// A fence is recorded in the claim and in the incident's reason; it is not our failure.
	if err := r.unreleased(ctx); err != nil && !errors.Is(err, claims.ErrFenced) {
		return err
	}
	r.unreleased = nil
	return nil
}

func (r *Runner) reclaim(ctx context.Context) error {
	changed, err := r.Home.Claims.Reclaim(ctx)
	for _, c := range changed {
		r.Tell.Say(event.Remark, fmt.Sprintf("Claim %s is %s: %s.", c.ID, c.State, c.History[len(c.History)-1].Reason))
	}
	return err
}

func (r *Runner) patrol(ctx context.Context, view *intake.View) error {
	found := false
	patrol := r.intake()
	patrol.Tell = func(item event.Item) { found = true; r.Tell(item) }
	if err := patrol.Patrol(ctx, view); err != nil || !found {
		return err
	}
	return r.drain(ctx, view)
}

func (r *Runner) drain(ctx context.Context, view *intake.View) error {
	open, err := r.store().Unsettled(r.In.StateDir)
	errs := []error{err}
	// A cut attempt is settled before another may begin.
	slices.SortStableFunc(open, func(a, b incident.Incident) int { return rank(b) - rank(a) })
	for _, inc := range open {
		if ctx.Err() != nil || r.unreleased != nil {
			break
		}
		h := &handoff{Runner: r, store: r.store(), view: view, inc: inc}
		errs = append(errs, h.run(ctx))
		view = h.view
	}
	return errors.Join(errs...)
}

// rank puts working incidents first, then the failures that say most about the installation.
func rank(inc incident.Incident) int {
	switch {
	case inc.State == incident.Working:
		return 2
	case !inc.Failure.Preliminary():
		return 1
	}
	return 0
}

// recentClaims lists the installation's open claims and those that can bear on inc.
func (r *Runner) recentClaims(ctx context.Context, inc incident.Incident) ([]claims.Claim, error) {
	since := time.Now().Add(-2 * attemptWindow)
	if inc.Time.Before(since) {
		since = inc.Time
	}
	all, err := r.Home.Claims.List(ctx, since)
	return slices.DeleteFunc(all, func(c claims.Claim) bool { return c.Installation != r.In.StateDir }), err
}
