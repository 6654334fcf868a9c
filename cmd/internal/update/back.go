package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// goBack puts back the least that lets the old version run. An interrupt does not cut it short.
func (j *job) goBack(ctx context.Context) (result, error) {
	ctx = context.WithoutCancel(ctx)
	j.say("Going back to %s...", j.u.From)
	err := j.ResumeRestore(ctx)
	if err == nil {
		err = j.restore(ctx, func(d *snapshot.Difference) []snapshot.Change {
			return slices.Concat(d.UnreadableState(), d.Version(), d.PackageDamage(), d.ServiceDamage())
		})
	}
	if isUnproven(err) || (err != nil && j.Snapshots().Unfinished()) {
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
	if err != nil && ctx.Err() == nil && !isUnproven(err) {
		var more bool
		restoreErr := j.restore(context.WithoutCancel(ctx), func(d *snapshot.Difference) []snapshot.Change {
			rest := slices.Concat(d.Config(), d.Plugins(), d.ServiceEdits())
			more = len(rest) > 0
			return rest
		})
		if err = errors.Join(err, restoreErr); more && restoreErr == nil {
			report, err = j.prove(ctx, j.u.From)
		}
	}
	j.report = report
	switch {
	case isUnproven(err), err != nil && ctx.Err() != nil:
		return "", errors.Join(err, ctx.Err())
	case err != nil:
		return j.failed(ctx, j.u.From+" is back, but could not be proven", err)
	}
	j.u.Reason = fmt.Sprintf("the update to %s failed, and %s", j.u.To, j.provenText(j.u.From))
	return onDone, nil
}

// restore reverses the changes that choose picks, and starts the Gateway if it ran before.
func (j *job) restore(ctx context.Context, choose func(*snapshot.Difference) []snapshot.Change) error {
	j.Refresh(ctx)
	store := j.Snapshots()
	snap, err := store.Find(string(j.u.Snapshot))
	if err != nil {
		return err
	}
	d, err := store.Compare(ctx, snap, j.View.Program, j.View.In.Unchecked(j.View.Program).Node)
	if err != nil {
		return err
	}
	changes := choose(d)
	if len(changes) == 0 {
		return nil
	}
	plan, err := store.Plan(d, changes)
	if err != nil {
		return err
	}
	if plan.Has(snapshot.State) {
		if err := j.checkStateConsent(ctx, d); err != nil {
			return err
		}
	}
	plan.Claim, plan.Start, plan.Blameless = j.Lease.ID(), j.u.Running, j.u.isBlameless()
	if err = store.Restore(ctx, plan, j.Control()); plan.Step == snapshot.Done && !isUnproven(err) {
		return nil // the proof says how the Gateway is
	}
	return err
}

// checkStateConsent lets asking for the update stand as consent while only minutes are at stake.
func (j *job) checkStateConsent(ctx context.Context, d *snapshot.Difference) error {
	var why string
	switch {
	case !j.resumed:
		return nil
	case time.Since(d.Snapshot.Taken).Abs() >= repair.MaxStateAge:
		why = "the snapshot is over two days old"
	case j.NewerHasServed(ctx, d):
		why = j.u.To + " has been serving since"
	default:
		return nil
	}
	return fmt.Errorf("the state would have to go back, and %s. That would set aside %s. To do it, run: %s",
		why, d.WouldSetAside(d.StateAtFault()), d.StateCommand())
}

// failed says what is where.
func (j *job) failed(ctx context.Context, what string, err error) (result, error) {
	j.Refresh(ctx)
	installed, gateway := j.View.Program.Package().Version, "down"
	if j.Control().Ready(ctx) == nil {
		gateway = "up"
	}
	if installed == "" {
		installed = "No whole package"
	}
	j.u.Reason = fmt.Sprintf("the update to %s failed, and %s: %s. %s is installed, the Gateway is %s, and snapshot %s holds %s",
		j.u.To, what, j.View.In.Excerpt(err.Error(), maxReason), installed, gateway, j.u.Snapshot, j.u.From)
	return onFault, nil
}
