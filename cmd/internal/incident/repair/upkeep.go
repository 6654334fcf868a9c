package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

const (
	// refreshAfter is the age at which a snapshot is taken again for its state.
	refreshAfter = 24 * time.Hour
	// retrySnapshot is how long an unchanged installation waits after a snapshot was refused.
	retrySnapshot = time.Hour
	// overdueAfter is how long a snapshot may be put off, for whatever reason, before the user is told.
	overdueAfter = 6 * time.Hour
	// maxServedBoots bounds what is remembered of a newer version's starts.
	maxServedBoots = 20
)

// errChecksFail means that the installation is not known to work, so it is not worth keeping.
var errChecksFail = errors.New("no snapshot was taken, as the checks do not pass")

// MayChange reports whether an unattended run may do more than diagnose.
func (r *Runner) MayChange() bool {
	return r.Home.ConfigFault == nil && (r.Options.ByHand || incident.PausedUntil(r.Home, r.In).IsZero())
}

// keepSnapshot takes a snapshot when one is due. An idle run reads one record and starts nothing.
func (r *Runner) keepSnapshot(ctx context.Context, view *intake.View) error {
	if !r.Options.Restore || view.Program.CLI == "" || ctx.Err() != nil {
		return nil
	}
	w := NewWorker(r.Home, view, r.Tell)
	u, record, err := w.Snapshots().Upkeep()
	if err != nil {
		return err
	}
	stamp, now := snapshot.Stamp(view.In, view.Program), time.Now().UTC()
	if u.Stamp == stamp && now.Sub(u.Taken).Abs() < refreshAfter && w.Snapshots().Exists(u.Newest) {
		u.Delay, u.Detail, u.Overdue = "", "", false // an edit may have been taken back
		return record.Save(u)
	}
	if u.Seen != stamp {
		u.Seen, u.ReadySince, u.Tried = stamp, time.Time{}, time.Time{}
	}
	delay, detail := r.awaitSettled(ctx, view, &u, now)
	switch {
	case delay != "":
		setDelay(&u, delay, detail)
	case !r.MayChange():
		setDelay(&u, snapshot.Paused, "clawtriage is paused, or its config has a fault")
	case now.Sub(u.Tried).Abs() < retrySnapshot:
	default:
		err := w.WithClaim(ctx, "snapshot", func() error {
			snap, err := w.TakeSnapshot(ctx, false)
			if err == nil && snap.Version != u.Version {
				w.Tell.Say(event.Progress, fmt.Sprintf("Took snapshot %s of OpenClaw %s.", snap.ID, snap.Version))
			}
			if _, unreadable := w.Snapshots().List(); unreadable != nil {
				w.Tell.Warn(unreadable.Error())
			}
			return err
		})
		if _, conflicts := errors.AsType[*claims.ConflictError](err); err == nil || conflicts || change.IsOthersWork(err) || ctx.Err() != nil {
			return nil
		}
		u.Tried = now
		if isNew := setDelay(&u, delayOf(err), view.In.Excerpt(err.Error(), 400)); isNew && u.Delay != snapshot.ChecksFail {
			r.Tell.Say(event.Warning, "no snapshot was taken: "+u.Detail)
		}
	}
	u.Overdue = u.Delay != "" && now.Sub(u.DelaySince) >= overdueAfter
	return record.Save(u)
}

// awaitSettled says why the Gateway has not been ready for long enough, or returns "". It notes a newer version that serves.
func (r *Runner) awaitSettled(ctx context.Context, view *intake.View, u *snapshot.Upkeep, now time.Time) (snapshot.Delay, string) {
	gateway, settle := view.In.Gateway(), r.Home.Config.Restore.Settle.Duration()
	if gateway.Ready(ctx) != nil {
		u.ReadySince = time.Time{}
		// A version that has never run must not take the place of one that has.
		expected := view.Gateway(ctx)
		if settle == 0 && !expected.Running && (!expected.Stopped || u.Newest == "") {
			return "", ""
		}
		return snapshot.NotReady, "the Gateway is not ready" + prefixed(": ", expected.Why)
	}
	boot := cmp.Or(view.LastBoot, &statedb.Boot{})
	if openclaw.IsBefore(u.Version, gateway.Version(ctx)) && !slices.Contains(u.ServedBoots, boot.ID) {
		u.ServedBoots = append(u.ServedBoots[max(0, len(u.ServedBoots)-maxServedBoots):], boot.ID)
	}
	if u.ReadySince.IsZero() || u.ReadySince.After(now) || boot.Started.After(u.ReadySince) {
		u.ReadySince = now
	}
	// The daily refresh of an unchanged installation has waited once already.
	if due := u.ReadySince.Add(settle); now.Before(due) && u.Stamp != u.Seen {
		return snapshot.Settling, "one is taken if the Gateway stays ready until " + due.Local().Format("2006-01-02 15:04")
	}
	return "", ""
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func setDelay(u *snapshot.Upkeep, delay snapshot.Delay, detail string) (isNew bool) {
	isNew = u.Delay != delay
	if u.Delay == "" {
		u.DelaySince = time.Now().UTC()
	}
	u.Delay, u.Detail = delay, detail
	return isNew
}

func delayOf(err error) snapshot.Delay {
	switch {
	case errors.Is(err, tree.ErrNoRoom):
		return snapshot.NoRoom
	case errors.Is(err, errChecksFail):
		return snapshot.ChecksFail
	}
	return snapshot.CouldNotRun
}

// TakeSnapshot takes a snapshot if every check passes, harmless errors of Doctor's aside. It needs the claim, but no running Gateway.
func (w *Worker) TakeSnapshot(ctx context.Context, byHand bool) (snapshot.Snapshot, error) {
	v := w.View
	before := snapshot.Stamp(v.In, v.Program)
	req := w.CheckRequest(ctx, incident.Incident{})
	req.Steady, req.Tolerated = w.steadyTime(ctx), nil
	report, err := w.Check(ctx, req)
	switch {
	case err != nil:
	case report.Status() != check.Pass && report.HarmlessErrors() == nil:
		worst := report.With(report.Status())[0]
		err = fmt.Errorf("%w: %s: %s", errChecksFail, worst.Name, worst.Detail)
	case report.Host.MissingFiles():
		err = fmt.Errorf("%w: the package lacks %s", errChecksFail, report.Host.Files.Missing[0])
	case snapshot.Stamp(v.In.Reload(), v.Program) != before:
		err = errors.New("no snapshot was taken, as the installation changed while it was being checked")
	default:
		err = w.RequireNoUpdate(ctx)
	}
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	return w.CopyNow(ctx, byHand, snapshot.Health{Working: report.HealthAnswer.Working(v.In), Tolerated: report.HarmlessErrors()})
}

// CopyNow takes a snapshot without a check, for a caller that has just seen the installation work.
func (w *Worker) CopyNow(ctx context.Context, byHand bool, health snapshot.Health) (snapshot.Snapshot, error) {
	store, stamp := w.Snapshots(), snapshot.Stamp(w.View.In, w.View.Program)
	snap, err := store.Take(ctx, w.View.Program, byHand)
	if snap.ID == "" {
		return snap, err
	}
	_, record, recordErr := store.Upkeep()
	if recordErr == nil {
		recordErr = record.Save(snapshot.Upkeep{Newest: snap.ID, Version: snap.Version, Stamp: stamp, Taken: snap.Taken, Health: health})
	}
	return snap, errors.Join(err, recordErr)
}

// finishRestore goes on with a restore that was killed. The user asked for it, so any run does.
func (r *Runner) finishRestore(ctx context.Context, view *intake.View) (finished bool, err error) {
	w := NewWorker(r.Home, view, r.Tell)
	if !w.Unfinished() || !r.MayChange() {
		return false, nil
	}
	err = w.WithClaim(ctx, "restore", func() error { return w.Finish(ctx) })
	// A fence is told of by itself, and the incidents behind it still need their diagnosis.
	if _, conflicts := errors.AsType[*claims.ConflictError](err); conflicts || change.IsOthersWork(err) {
		return false, nil
	}
	if err != nil {
		err = fmt.Errorf("a restore was interrupted, and could not be finished: %w", err)
	}
	return true, err
}
