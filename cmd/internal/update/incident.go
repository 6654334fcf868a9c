package update

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

const maxFault = 4 << 10

// noteFault keeps why the update failed, with the new version's own error, before going back removes the evidence.
func (j *job) noteFault(ctx context.Context, err error, report *check.Report) {
	j.Refresh(ctx)
	in := j.View.In
	texts := []string{in.LastCrash(j.u.Launched)}
	if texts[0] == "" && j.u.State == Proving && j.u.Running && in.Gateway().Ready(ctx) != nil {
		texts[0] = j.Installation().LastWords(ctx, j.u.Launched)
		if texts[0] == "" {
			texts[0] = j.Overhear(ctx)
		}
	}
	if boot := j.View.LastBoot; boot != nil && boot.Started.After(j.u.Launched) {
		texts = append(texts, boot.Fault)
	}
	texts = slices.DeleteFunc(append(texts, err.Error()), func(text string) bool { return text == "" })
	j.u.Fault = in.Excerpt(strings.Join(texts, "\n"), maxFault)

	failure := j.failure()
	if report != nil {
		failure.Result.Steps = report.Failure().Result.Steps
	}
	d := j.View.Diagnose(failure, j.u.To)
	switch {
	case report != nil && report.Fails(check.Plugins):
		d = cause.Named(cause.PluginFailure, j.View.Install(j.u.To), report.Of(check.Plugins).Detail)
	case report != nil && (report.Status() == check.Unknown || strings.Contains(j.u.Fault, openclaw.ErrSlow.Error())):
		d = cause.Named(cause.SlowStart, j.View.Install(j.u.To), in.Excerpt(err.Error(), maxReason))
	case d.Cause.IsSpecific():
	case j.u.Interrupted:
		d = j.View.Diagnose(openclaw.Failure{Result: openclaw.Result{Reason: openclaw.ReasonAbandoned}}, j.u.To)
	case j.u.State == Proving:
		d = j.diagnoseTarget(ctx, report)
	}
	j.u.Diagnosis = &d
}

// diagnoseTarget asks the installation why the target failed its proof. If that shows nothing either, the
// release is at fault: all else passed the same checks minutes ago.
func (j *job) diagnoseTarget(ctx context.Context, report *check.Report) cause.Diagnosis {
	inc := incident.Incident{Time: j.u.Launched, Target: j.u.To, Baseline: j.u.From}
	if report == nil {
		req := j.CheckRequest(ctx, inc)
		req.Gateway.Running = j.u.Running
		report = new(check.RunQuick(ctx, req))
	}
	if d := j.Installation().Diagnose(ctx, inc, *report, j.Installation().ReadFiles(ctx, nil, true)); d.Cause.IsSpecific() {
		return d
	}
	return cause.Named(cause.BadRelease, j.View.Install(j.u.To), j.View.In.Excerpt(j.u.Fault, maxReason))
}

// dropUnsafeAdvice leaves no step that would install the release which has just failed. After a rollback there is nothing to mend.
func (j *job) dropUnsafeAdvice() {
	if d := j.u.Diagnosis; d != nil && j.u.To != "" {
		d.Next = slices.DeleteFunc(d.Next, func(step string) bool { return j.u.State == RolledBack || strings.Contains(step, j.u.To) })
	}
}

func (j *job) failure() openclaw.Failure {
	return openclaw.Failure{Kind: openclaw.UpdateFailure, Error: j.u.Fault, Result: openclaw.Result{
		Status: "error", Mode: string(j.View.Program.Manager()), RunID: j.u.RunID,
		Before: openclaw.Build{Version: j.u.From}, After: openclaw.Build{Version: j.u.To},
	}}
}

// fileIncident makes one incident of an update that was launched and failed. What OpenClaw
// recorded of the same run joins it, and so do the crashes that it caused. It may be repeated.
func (j *job) fileIncident(ctx context.Context) error {
	if j.u.Launched.IsZero() {
		return nil
	}
	if j.u.State == Updated {
		return j.closeOthers(incident.Resolve, j.u.Reason)
	}
	taker := intake.Intake{Home: j.Home, Tell: func(event.Item) {}}
	id, err := taker.FileUpdate(ctx, j.View.In.Reload(), j.failure(), j.u.Launched)
	if id == "" {
		return err
	}
	j.u.Incident = id
	history, _ := j.Snapshots().History() // a record that cannot be read was reported when it was written
	restores := slices.DeleteFunc(snapshot.Standing(history), func(r snapshot.Restore) bool {
		return r.Started.Before(j.u.Launched)
	})
	attempt := incident.Attempt{
		Claim: j.Lease.ID(), Started: j.u.Launched, Ended: j.u.Ended, Version: j.u.From, Checked: true,
	}
	slices.Reverse(restores)
	attempt.Restores, attempt.Advice = j.Describe(restores)
	j.u.Advice = attempt.Advice

	_, err = incident.Open(j.Home).Change(id, func(inc *incident.Incident) error {
		if !inc.State.Open() {
			return nil
		}
		inc.Target, inc.Baseline, inc.Update, inc.Untold = j.u.To, j.u.From, incident.Incomplete, false
		if j.u.Diagnosis != nil && (j.u.Diagnosis.Cause != cause.Unknown || inc.Diagnosis.Cause == "") {
			inc.Diagnosis = *j.u.Diagnosis
		}
		j.u.Diagnosis = &inc.Diagnosis
		switch {
		case j.u.State == RolledBack:
			inc.Report, inc.Attempts = j.report, append(inc.Attempts, attempt)
			return inc.Recover(j.u.Reason)
		case j.u.State == Refused && inc.State == incident.Queued:
			return inc.Apply(incident.HandOff, j.u.Reason)
		}
		inc.SetReason(j.u.Reason) // the next once or watch takes it up, with its attempt unspent
		return nil
	})
	return errors.Join(err, j.closeOthers(incident.Supersede, "part of the update in incident "+string(id)))
}

// closeOthers closes what else was filed while the update was at work, such as a crash loop.
func (j *job) closeOthers(how incident.Event, reason string) error {
	store := incident.Open(j.Home)
	open, _ := store.Unsettled(j.View.In.Name()) // once and watch report a damaged one
	var errs []error
	for _, inc := range open {
		if inc.ID != j.u.Incident && !inc.Time.Before(j.u.Launched) {
			_, err := store.Change(inc.ID, func(inc *incident.Incident) error { return inc.Apply(how, reason) })
			errs = append(errs, home.DropRefusal(err))
		}
	}
	return errors.Join(errs...)
}
