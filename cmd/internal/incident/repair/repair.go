// Package repair takes each incident of an installation as far as it can go.
//
// A run (run.go) holds the incident, claims the installation and checks it. While decide.go allows, an
// attempt (attempt.go) applies one remedy after another, and last of all an agent.
// Nothing is changed or spent unless the user asked, and only the checks can call an incident repaired.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	Restore   bool
	Grant     bool
	NoRestart bool
	Agent     agent.Name // "" leaves the choice to config, then to what is installed
	// ByHand means that the user asked just now, which overrides a pause and any doubt about what they meant.
	ByHand bool
}

// changes reports whether the options allow an attempt.
func (o Options) changes() bool { return o.Repair || o.Restore }

// A Runner handles the incidents of one installation.
type Runner struct {
	Home    *home.Home
	In      *openclaw.Installation
	Options Options
	Tell    event.Tell
	// Confirm, if set, is asked before an attempt that may launch an agent.
	Confirm func(ctx context.Context, question string) bool

	unannounced unannounced
}

// Run takes in what is new and handles every incident that is due. It carries
// on past an error and returns them all. Calls must not overlap.
func (r *Runner) Run(ctx context.Context) error {
	defer r.AnnounceRest()
	// A dead owner's claim must be settled first, since intake reads when its attempt ended.
	reclaimErr := errors.Join(r.Home.RetryReleases(ctx), r.reclaim(ctx))
	view, intakeErr := r.look(ctx)
	if view == nil || reclaimErr != nil {
		return incident.AllBlocked(errors.Join(reclaimErr, intakeErr))
	}
	finished, err := r.finishRestore(ctx, view)
	if finished {
		view, intakeErr = r.look(ctx)
	}
	if view == nil || err != nil {
		return incident.AllBlocked(errors.Join(err, intakeErr))
	}
	// The patrol follows the incidents, so that it can see which outages they already cover.
	view, drainErr := r.drain(ctx, view)
	view, patrolErr := r.patrol(ctx, view)
	r.AnnounceRest()
	return errors.Join(intakeErr, drainErr, patrolErr, r.keepSnapshot(ctx, view), ctx.Err())
}

// Look only takes in what is new, and may be called while Run is at work.
// Run tells of it, and meets the same errors.
func (r *Runner) Look(ctx context.Context) error {
	_, err := r.look(ctx)
	return err
}

func (r *Runner) store() *incident.Store { return incident.Open(r.Home) }

func (r *Runner) intake() intake.Intake {
	return intake.Intake{Home: r.Home, Tell: r.unannounced.hold(r.Tell), NoRestart: r.Options.NoRestart}
}

// look runs intake on the installation as it is now.
func (r *Runner) look(ctx context.Context) (*intake.View, error) {
	return r.intake().Run(ctx, r.In.Reload())
}

func (r *Runner) reclaim(ctx context.Context) error {
	changed, err := r.Home.Claims.Reclaim(ctx)
	for _, c := range changed {
		r.Tell.Say(event.Remark, fmt.Sprintf("Claim %s is %s: %s.", c.ID, c.State, c.History[len(c.History)-1].Reason))
	}
	return err
}

func (r *Runner) patrol(ctx context.Context, view *intake.View) (*intake.View, error) {
	found := false
	patrol := r.intake()
	tell := patrol.Tell
	patrol.Tell = func(item event.Item) { found = true; tell(item) }
	if err := patrol.Patrol(ctx, view); err != nil || !found {
		return view, err
	}
	return r.drain(ctx, view)
}

// drain handles the open incidents, and returns the view as they left it.
func (r *Runner) drain(ctx context.Context, view *intake.View) (*intake.View, error) {
	open, err := r.store().Unsettled(r.In.Name())
	errs := []error{err}
	// A cut attempt is settled before another may begin.
	slices.SortStableFunc(open, func(a, b incident.Incident) int { return rank(b) - rank(a) })
	var checks sharedChecks // taken after every incident in the list was seen
	for _, inc := range open {
		// A claim of ours that the store would not take back would pass for another's work.
		if err := r.Home.RetryReleases(ctx); err != nil || ctx.Err() != nil {
			return view, errors.Join(append(errs, incident.AllBlocked(err))...)
		}
		h := r.newRun(view, inc, &checks)
		errs = append(errs, incident.Blocked(inc.ID, h.run(ctx)))
		view = h.View
	}
	return view, errors.Join(errs...)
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
