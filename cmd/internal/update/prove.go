package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

func (j *job) isWhole(ctx context.Context) bool { return check.IsWhole(ctx, j.View.In, j.View.Program) }

func (j *job) proveNew(ctx context.Context) (result, error) {
	report, err := j.prove(ctx, j.u.To)
	switch {
	case change.IsUnproven(err):
		return "", err
	case err == nil:
		j.u.Reason = j.provenText(j.u.To)
		if j.u.Trial.Verdict == trial.Unsure {
			j.u.Reason += "; its trial showed nothing, so send it a message to see that it answers"
		}
		return onDone, nil
	case ctx.Err() != nil && j.View.In.Gateway().Ready(context.WithoutCancel(ctx)) == nil:
		return "", ctx.Err() // it serves, so the proof can wait
	}
	// An updater that was killed may have left undone what the release needs.
	j.u.Interrupted = j.u.Interrupted || ctx.Err() != nil
	j.noteFault(context.WithoutCancel(ctx), errors.Join(err, j.installFault), report)
	return onFault, nil
}

func (j *job) provenText(version string) string {
	if !j.u.Running {
		return version + " passes its checks; the Gateway was not running, and has not been started"
	}
	return version + " is serving, and passes every check"
}

// prove requires a version to be installed and serving, every check to pass, all that worked
// before to work, and the Gateway to stay up for update.proveSec. The report is nil if no check ran.
func (j *job) prove(ctx context.Context, version string) (*check.Report, error) {
	j.Refresh(ctx)
	if installed := j.View.Program.Package().Version; installed != version {
		return nil, fmt.Errorf("%s is installed, not %s", cmp.Or(installed, "no package"), version)
	}
	if j.u.Running {
		began := time.Now()
		if err := j.ensureServing(ctx, version); err != nil {
			return nil, err
		}
		if j.noteReady(ctx) {
			j.done(began, "Started %s", version)
		}
		j.Refresh(ctx)
	}
	began := time.Now()
	j.say("Proving %s...", version)
	req := j.CheckRequest(ctx, incident.Incident{})
	req.Gateway = check.Expectation{Running: j.u.Running, Why: "it was not running before the update"}
	req.Quick, req.Steady, req.Patience = true, j.Home.Config.Update.Prove.Duration(), j.HangTime(ctx)
	report, err := j.Prove(ctx, req, j.u.Working)
	if err != nil {
		return nil, err
	}
	if status := report.Status(); status != check.Pass {
		worst := report.With(status)[0]
		return &report, fmt.Errorf("check %s (%s): %s", worst.Name, status, worst.Detail)
	}
	j.done(began, "Proved %s", version)
	return &report, nil
}

// noteReady ends the downtime, if the Gateway has become ready.
func (j *job) noteReady(ctx context.Context) (isNews bool) {
	isNews = j.u.Ready.IsZero() && j.View.In.Gateway().Ready(ctx) == nil
	if isNews {
		j.u.Ready = time.Now().UTC()
	}
	return isNews
}

// ensureServing starts a Gateway that is down or still runs another version. The updater
// may have left it so, or started it as its own child, which the keeper has then ended.
func (j *job) ensureServing(ctx context.Context, version string) error {
	gateway := j.View.In.Gateway()
	if j.CLI.ServiceState(ctx).IsWanted() {
		_ = j.CLI.AwaitReady(ctx, j.StartTime()) // it is asked again below
	}
	if ctx.Err() != nil || (gateway.Ready(ctx) == nil && slices.Contains([]string{version, ""}, gateway.Version(ctx))) {
		return ctx.Err()
	}
	// Once it is being stopped, an interrupt must not keep it from being started.
	_, err := j.Apply(context.WithoutCancel(ctx), remedy.Restart, change.Terms{Start: true})
	return err
}
