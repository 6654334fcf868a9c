package repair

import (
	"context"
	"errors"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A RestoreRequest is the flags of the restore command.
type RestoreRequest struct {
	Snapshot string // the start of an id; "" is the newest
	Only     []snapshot.Part
	State    bool
	Undo     bool
}

// A Preview is what a restore by hand would do.
type Preview struct {
	// Plan is nil if there is nothing to put back.
	Plan *snapshot.Restore
	// These are empty for an undo.
	Difference  *snapshot.Difference
	Changes     []snapshot.Change // those that the plan reverses
	ConfigEdits string            // that it sets aside, as a redacted diff
	// CodeCommand brings back code that differs, and that the snapshot does not hold.
	CodeCommand string
}

// A RestoreResult is how a restore by hand ended. Plan.Step says what became of the files.
type RestoreResult struct {
	Preview
	Declined bool
	// Report is the checks afterwards. It is nil unless the restore is done, or there was nothing to put back.
	Report *check.Report
}

// PreviewRestore says what Restore would do. It writes nothing.
func (r *Runner) PreviewRestore(ctx context.Context, req RestoreRequest) (Preview, error) {
	view, err := intake.Look(r.Home, r.In)
	if err != nil {
		view = intake.Blank(r.Home, r.In)
	}
	return r.newWorker(view).preview(ctx, req)
}

// Restore puts back what differs from a snapshot, or undoes a restore, if confirm allows it. It then runs the checks.
// confirm sees a preview with no plan too.
func (r *Runner) Restore(ctx context.Context, req RestoreRequest, confirm func(Preview) bool) (result RestoreResult, err error) {
	w, err := r.Begin(ctx)
	if err != nil {
		return result, err
	}
	err = w.WithClaim(ctx, "restore", func() (err error) {
		if err := errors.Join(w.Reserve(ctx), ctx.Err()); err != nil {
			return err
		}
		if err := w.ResumeRestore(ctx); err != nil {
			return err
		}
		w.Refresh(ctx)
		if result.Preview, err = w.preview(ctx, req); err != nil {
			return err
		}
		if result.Declined = !confirm(result.Preview); result.Declined {
			return nil
		}
		if result.Plan == nil {
			result.Report, err = w.checkRestored(ctx, false)
			return err
		}
		if err := w.RequireNoUpdate(ctx); err != nil {
			return err
		}
		plan := result.Plan
		plan.Claim = w.Lease.ID()
		err = w.Snapshots().Restore(ctx, plan, w.Control())
		if plan.Step != snapshot.Done || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if _, failedToRun := errors.AsType[*openclaw.CommandError](err); !failedToRun && !w.Snapshots().Unfinished() {
			err = nil // the checks say how the Gateway is
		}
		w.Refresh(ctx)
		var checkErr error
		result.Report, checkErr = w.checkRestored(ctx, plan.Start)
		return errors.Join(err, checkErr)
	})
	return result, err
}

func (w *Worker) checkRestored(ctx context.Context, started bool) (*check.Report, error) {
	request := w.CheckRequest(ctx, incident.Incident{})
	if request.Steady = w.steadyTime(ctx); started {
		request.Gateway = check.Expectation{Running: true}
	}
	report, err := w.Check(ctx, request)
	if err != nil {
		return nil, err
	}
	return &report, nil
}

func (w *Worker) preview(ctx context.Context, req RestoreRequest) (p Preview, err error) {
	store := w.Snapshots()
	if req.Undo {
		if p.Plan, err = store.PlanUndo(); err == nil {
			p.Plan.ByHand, p.Plan.Start = true, w.wantsStart(ctx, nil)
		}
		return p, err
	}
	snap, err := store.Find(req.Snapshot)
	if err != nil {
		return p, err
	}
	d, err := store.Compare(ctx, snap, w.View.Program, w.View.In.Unchecked(w.View.Program).Node)
	if err != nil {
		return p, err
	}
	p.Difference = d
	wantsCode := len(req.Only) == 0 || slices.Contains(req.Only, snapshot.Code)
	if command := d.Snapshot.CodeCommand(); wantsCode && command != "" && w.codeDiffers(ctx, d) {
		p.CodeCommand = command
	}
	if p.Changes, err = d.Choose(req.State, req.Only...); err != nil || len(p.Changes) == 0 {
		return p, err
	}
	if p.Plan, err = store.Plan(d, p.Changes); err != nil {
		return p, err
	}
	fits := !d.TooOld || p.Plan.Has(snapshot.State) || p.Plan.After.Version != p.Plan.Before.Version
	// Code that has yet to go back by hand would migrate the state again.
	awaitsCode := p.CodeCommand != "" && p.Plan.Has(snapshot.State)
	p.Plan.ByHand, p.Plan.Start = true, fits && !awaitsCode && w.wantsStart(ctx, p.Changes)
	if p.Plan.Has(snapshot.Config) {
		p.ConfigEdits, err = store.ConfigEdits(snap)
	}
	return p, err
}

// codeDiffers judges code of which there is no copy to compare with.
func (w *Worker) codeDiffers(ctx context.Context, d *snapshot.Difference) bool {
	if d.OtherBuild || d.CodeUnwritable || !check.IsWhole(ctx, w.View.In, w.View.Program) {
		return true
	}
	request := w.CheckRequest(ctx, incident.Incident{})
	request.Gateway = check.Expectation{} // only the CLI is asked about
	report, _ := check.Run(ctx, request)
	return report.Of(check.CLI).Status == check.Fail
}

// wantsStart reports whether the Gateway should run after a restore by hand: it was not stopped on purpose.
func (w *Worker) wantsStart(ctx context.Context, changes []snapshot.Change) bool {
	if slices.ContainsFunc(changes, snapshot.Change.IsLostService) {
		return true
	}
	g := w.gatewayFacts(ctx, incident.Incident{})
	return g.managed && (g.answers || (g.expected.Running && !g.staysStopped))
}
