package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// Begin does what every run does first, for a command that the user is waiting on.
func (r *Runner) Begin(ctx context.Context) (*Worker, error) {
	if err := r.reclaim(ctx); err != nil {
		return nil, err
	}
	quiet := intake.Quietly(r.Home)
	quiet.NoRestart = r.Options.NoRestart
	view, err := quiet.Run(ctx, r.In.Reload())
	if view == nil {
		return nil, err
	}
	return NewWorker(r.Home, view, r.Tell), nil // a fault of one source is for once and watch to report
}

// Snapshot takes a snapshot now. One that is kept stays until the user removes it.
func (r *Runner) Snapshot(ctx context.Context, kept bool) (snap snapshot.Snapshot, err error) {
	w, err := r.Begin(ctx)
	if err != nil {
		return snap, err
	}
	err = w.WithClaim(ctx, "snapshot", func() (err error) {
		snap, err = w.TakeSnapshot(ctx, kept)
		return err
	})
	return snap, err
}

// RemoveSnapshot deletes the snapshot whose id begins with prefix.
func (r *Runner) RemoveSnapshot(ctx context.Context, prefix string) (id snapshot.ID, err error) {
	err = r.whenFinished(ctx, func(store *snapshot.Store) (err error) {
		id, err = store.Remove(prefix)
		return err
	})
	return id, err
}

// ClearSetAside deletes all that restores have set aside.
func (r *Runner) ClearSetAside(ctx context.Context) error {
	return r.whenFinished(ctx, (*snapshot.Store).ClearSetAside)
}

func (r *Runner) whenFinished(ctx context.Context, remove func(*snapshot.Store) error) error {
	w := NewWorker(r.Home, intake.Blank(r.Home, r.In), r.Tell)
	return w.WithClaim(ctx, "snapshot", func() error {
		if w.Unfinished() {
			return errors.New("a restore has yet to be finished, and may need it; run: " + r.In.Command("once"))
		}
		return remove(w.Snapshots())
	})
}

// RepairNow makes one attempt at an incident, as a retry and a run would. With no id it takes the newest
// open incident of the last day, or else makes one of the checks. If none fails, it returns only their report.
// The report is nil if the checks did not get to run.
func (r *Runner) RepairNow(ctx context.Context, id incident.ID) (inc incident.Incident, report *check.Report, err error) {
	defer r.AnnounceRest()
	w, err := r.Begin(ctx)
	if err != nil {
		return inc, report, err
	}
	finished, err := r.finishRestore(ctx, w.View)
	if err == nil && finished {
		w, err = r.Begin(ctx)
	}
	if err != nil {
		return inc, report, err
	}
	if id == "" {
		open, _ := r.store().Unsettled(r.In.Name()) // a damaged one must not stand in the way
		open = slices.DeleteFunc(open, func(inc incident.Incident) bool {
			return !inc.State.Open() || time.Since(inc.Time).Abs() >= attemptWindow
		})
		if len(open) > 0 {
			id = open[0].ID
		}
	}
	if id == "" {
		req := w.CheckRequest(ctx, incident.Incident{})
		req.Quick, req.Turns, req.Steady, req.Patience = true, true, w.steadyTime(ctx), w.HangTime(ctx)
		found, err := w.Check(ctx, req)
		if err == nil && found.Quick && found.Status() != check.Fail {
			req.Quick = false
			found, err = w.Check(ctx, req)
		}
		if err != nil {
			return inc, nil, err
		}
		if found.Status() != check.Fail {
			return inc, &found.Report, nil
		}
		if id, err = r.intake().File(ctx, w.View, found.Report); err != nil {
			return inc, report, err
		}
	}
	if inc, err = r.store().Get(string(id)); err == nil && inc.Installation != r.In.Name() {
		err = fmt.Errorf("incident %s is of %s: select that with --state-dir", id, inc.Installation)
	}
	if err == nil && inc.State != incident.Working {
		inc, err = r.store().Steer(id, incident.Retry, "the operator asked for a repair")
	}
	if err != nil {
		return inc, report, err
	}
	h, began := r.newRun(w.View, inc, &sharedChecks{}), time.Now()
	if err = h.run(ctx); h.inc.Report != nil && !h.inc.Report.Time.Before(began) {
		report = h.inc.Report
	}
	return h.inc, report, err
}
