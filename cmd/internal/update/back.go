package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// goBack puts back the least that lets the old version run. An interrupt does not cut it short.
func (j *job) goBack(ctx context.Context) (result, error) {
	ctx = context.WithoutCancel(ctx)
	j.say("Going back to %s...", j.u.From)
	err := j.Finish(ctx)
	if err == nil {
		_, err = j.restore(ctx, func(d *snapshot.Difference) []remedy.Plan { return remedy.GoBack(d, d.ServiceDamage()) })
	}
	if change.IsUnproven(err) || (err != nil && j.Snapshots().Unfinished()) {
		return "", err
	}
	if err != nil {
		return j.failed(ctx, "going back failed", err)
	}
	return onDone, nil
}

// proveOld puts back the rest of what the update changed, if the old version does not pass without it.
func (j *job) proveOld(ctx context.Context) (result, error) {
	if uncut := context.WithoutCancel(ctx); ctx.Err() != nil && j.u.Running {
		// The proof can wait for the next run. The Gateway cannot.
		j.Refresh(uncut)
		return "", errors.Join(j.ensureServing(uncut, j.u.From), ctx.Err())
	}
	report, err := j.prove(ctx, j.u.From)
	if err != nil && ctx.Err() == nil && !change.IsUnproven(err) {
		more, restoreErr := j.restore(context.WithoutCancel(ctx), remedy.PutBackTheRest)
		if err = errors.Join(err, restoreErr); more && restoreErr == nil {
			report, err = j.prove(ctx, j.u.From)
		}
	}
	j.report = report
	switch {
	case change.IsUnproven(err), err != nil && ctx.Err() != nil:
		return "", errors.Join(err, ctx.Err())
	case err != nil:
		return j.failed(ctx, j.u.From+" is back, but could not be proven", err)
	}
	j.u.Reason = fmt.Sprintf("the update to %s failed, and %s", j.u.To, j.provenText(j.u.From))
	return onDone, nil
}

// restore applies the plan that choose makes, if any, and starts the Gateway if it ran before.
func (j *job) restore(ctx context.Context, choose func(*snapshot.Difference) []remedy.Plan) (hadPlan bool, err error) {
	j.Refresh(ctx)
	store := j.Snapshots()
	snap, err := store.Find(string(j.u.Snapshot))
	if err != nil {
		return false, err
	}
	d, err := store.Compare(ctx, snap, j.View.Program, j.CLI.Node)
	if err != nil {
		return false, err
	}
	plans := choose(d)
	if len(plans) == 0 {
		return false, nil
	}
	// Asking for the update is consent. After an interruption more than minutes may be at stake.
	if j.resumed && len(d.UnreadableState()) > 0 {
		s := remedy.Situation{Allowed: remedy.State, Now: time.Now(), Diff: d, NewerServed: j.Installation().NewerHasServed(ctx, d)}
		if why := s.WhyStateStays(); why != "" {
			return true, fmt.Errorf("the state would have to go back, and %s. %s", why, d.HowToTakeStateBack(j.View.In))
		}
	}
	began := time.Now()
	step, err := j.Apply(ctx, plans[0], change.Terms{Start: j.u.Running, Blameless: j.u.isBlameless()})
	if step.Step == snapshot.Done && !change.IsUnproven(err) {
		j.u.Ready = time.Time{}
		j.noteReady(ctx)
		j.done(began, "Put back %s", strings.Join(step.What, ", "))
		err = nil // the proof says how the Gateway is
	}
	return true, err
}

// failed says what is where.
func (j *job) failed(ctx context.Context, what string, err error) (result, error) {
	j.Refresh(ctx)
	installed, gateway := cmp.Or(j.View.Program.Package().Version, "No whole package"), "down"
	if j.View.In.Gateway().Ready(ctx) == nil {
		gateway = "up"
	}
	j.u.Reason = fmt.Sprintf("the update to %s failed, and %s: %s. %s is installed, the Gateway is %s, and snapshot %s holds %s",
		j.u.To, what, j.View.In.Excerpt(err.Error(), maxReason), installed, gateway, j.u.Snapshot, j.u.From)
	return onFault, nil
}
