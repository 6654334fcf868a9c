package repair

import (
	"context"
	"errors"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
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

	plan  remedy.Plan
	terms change.Terms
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
	view, _ := intake.Look(r.Home, r.In) // a restore needs no journal
	return NewWorker(r.Home, view, r.Tell).preview(ctx, req)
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
		if err := w.Finish(ctx); err != nil {
			return err
		}
		if result.Preview, err = w.preview(ctx, req); err != nil {
			return err
		}
		result.Declined = !confirm(result.Preview)
		if result.Declined {
			return nil
		}
		if result.Plan != nil {
			if err := w.RequireNoUpdate(ctx); err != nil {
				return err
			}
			if *result.Plan, err = w.Apply(ctx, result.plan, result.terms); result.Plan.Step != snapshot.Done {
				return err
			}
			if errors.Is(err, snapshot.ErrHeld) {
				w.Tell.Warn(w.View.In.Redact(err.Error()))
				err = nil
			}
			w.Refresh(ctx)
		}
		request := w.CheckRequest(ctx, incident.Incident{})
		request.Steady = w.steadyTime(ctx)
		if result.terms.Start {
			request.Gateway = check.Expectation{Running: true}
		}
		report, checkErr := w.Prove(ctx, request, w.WorkedBefore())
		if checkErr == nil {
			result.Report = &report
		}
		return errors.Join(err, checkErr)
	})
	return result, err
}

func (w *Worker) preview(ctx context.Context, req RestoreRequest) (p Preview, err error) {
	store := w.Snapshots()
	if req.Undo {
		p.plan.Undo, err = store.Latest()
	} else if p, err = w.chooseChanges(ctx, req); len(p.Changes) == 0 {
		return p, err
	}
	if err != nil {
		return p, err
	}
	// Code that has yet to go back by hand would migrate the state again.
	awaitsCode := p.CodeCommand != "" && slices.ContainsFunc(p.Changes, func(c snapshot.Change) bool {
		return c.Item.Kind.Part() == snapshot.State
	})
	endsService := slices.ContainsFunc(p.plan.Undo, func(step snapshot.Restore) bool {
		return slices.ContainsFunc(step.Moves, func(m snapshot.Move) bool { return m.Made })
	})
	p.terms = change.Terms{ByHand: true, Start: !awaitsCode && !endsService && w.wantsStart(ctx, p.Changes)}
	if p.Plan, err = w.Prepare(ctx, p.plan, p.terms); err == nil && !req.Undo && p.Plan.Has(snapshot.Config) {
		p.ConfigEdits, err = store.ConfigEdits(p.Difference.Snapshot)
	}
	return p, err
}

func (w *Worker) chooseChanges(ctx context.Context, req RestoreRequest) (p Preview, err error) {
	store := w.Snapshots()
	snap, err := store.Find(req.Snapshot)
	if err != nil {
		return p, err
	}
	d, err := store.Compare(ctx, snap, w.View.Program, w.CLI.Node)
	if err != nil {
		return p, err
	}
	wantsCode := len(req.Only) == 0 || slices.Contains(req.Only, snapshot.Code)
	if command := d.Snapshot.CodeCommand(); wantsCode && command != "" && w.codeDiffers(ctx, d) {
		p.CodeCommand = command
	}
	p.Changes, err = d.Choose(req.State, req.Only...)
	p.Difference, p.plan = d, remedy.Plan{PutBack: p.Changes, From: d}
	return p, err
}

// codeDiffers judges code of which there is no copy to compare with.
func (w *Worker) codeDiffers(ctx context.Context, d *snapshot.Difference) bool {
	if d.OtherBuild || d.CodeUnwritable || !check.IsWhole(ctx, w.View.In, w.View.Program) {
		return true
	}
	request := w.CheckRequest(ctx, incident.Incident{})
	request.Gateway = check.Expectation{} // only the CLI is asked about
	return check.Run(ctx, request).Fails(check.CLI)
}

// wantsStart reports whether the Gateway should run after a restore by hand: it was not stopped on purpose.
func (w *Worker) wantsStart(ctx context.Context, changes []snapshot.Change) bool {
	if slices.ContainsFunc(changes, snapshot.Change.IsLostService) {
		return true
	}
	g := w.gatewayFacts(ctx, incident.Incident{}, nil)
	return g.managed && (g.answers || (g.expected.Running && !g.staysStopped))
}
