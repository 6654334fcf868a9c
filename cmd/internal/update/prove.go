package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

func (j *job) isWhole(ctx context.Context) bool { return check.IsWhole(ctx, j.View.In, j.View.Program) }

func (j *job) proveNew(ctx context.Context) (result, error) {
	report, err := j.prove(ctx, j.u.To)
	switch {
	case isUnproven(err):
		return "", err
	case err == nil:
		j.u.Reason = j.provenText(j.u.To)
		return onDone, nil
	case ctx.Err() != nil && j.Control().Ready(context.WithoutCancel(ctx)) == nil:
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
		if err := j.ensureServing(ctx, version); err != nil {
			return nil, err
		}
		j.Refresh(ctx)
	}
	j.say("Proving %s...", version)
	in, req := j.View.In, j.CheckRequest(ctx, incident.Incident{})
	if j.u.Running {
		req.Gateway = check.Expectation{Running: true}
	} else {
		req.Gateway = check.Expectation{Why: "it was not running before the update"}
	}

	// The slow checks run during the wait, and end with it if the Gateway goes down.
	checking, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if j.u.Running {
			if err := in.Gateway().StaysReady(checking, j.Home.Config.Update.Prove.Duration()); err != nil {
				fail(err)
			}
		}
	}()
	survey := check.RunSurvey(checking, req)
	if survey.Report.Status() == check.Unknown && checking.Err() == nil {
		survey = check.RunSurvey(checking, req) // a command may have timed out beside a Gateway that was starting
	}
	if status := survey.Report.Status(); status != check.Pass {
		worst := survey.Report.With(status)[0]
		fail(fmt.Errorf("the check %s is %s: %s", worst.Name, status, worst.Detail))
	}
	<-watched
	if checking.Err() != nil {
		if ctx.Err() != nil || survey.Report.Status() != check.Fail {
			return nil, context.Cause(checking)
		}
		return &survey.Report, context.Cause(checking)
	}
	j.CLI = survey.CLI
	return &survey.Report, j.requireWorking(ctx)
}

// ensureServing starts a Gateway that is down or still runs another version. The updater
// may have left it so, or started it as its own child, which the keeper has then ended.
func (j *job) ensureServing(ctx context.Context, version string) error {
	control, gateway := j.Control(), j.View.In.Gateway()
	if state := j.CLI.ServiceState(ctx); state.IsWanted() && j.CLI.AwaitReady(ctx, control.Patience) != nil {
		j.say("The Gateway is not ready; restarting it...")
	} else if gateway.Ready(ctx) == nil && slices.Contains([]string{version, ""}, gateway.Version(ctx)) {
		return nil
	}
	if !j.codeReadsState(ctx) {
		return fmt.Errorf("the Gateway is down, and %s cannot read the state, which has a newer schema", version)
	}
	j.say("Starting the Gateway...")
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Once it is being stopped, an interrupt must not keep it from being started.
	ctx = context.WithoutCancel(ctx)
	if err := control.Stop(ctx); err != nil {
		return err
	}
	if err := control.Start(ctx); err != nil {
		return fmt.Errorf("the Gateway did not become ready: %w", err)
	}
	return nil
}

func (j *job) codeReadsState(ctx context.Context) bool {
	declared := j.View.Program.Package().OpenClaw.Schemas
	for _, db := range j.View.In.CoreDatabases() {
		schema, _ := db.Schema(ctx) // one that cannot be read has no schema to judge
		if reads, ok := declared[db.Kind]; ok && schema > reads {
			return false
		}
	}
	return true
}

// A lostError names the plugins and channels that no longer work, with what the plugins say.
type lostError struct{ names, pluginFaults []string }

func (e *lostError) Error() string {
	return "these worked before, and no longer do: " + strings.Join(slices.Concat(e.names, e.pluginFaults), "; ")
}

// requireWorking asks after the wait, since a channel may die during it, and twice, as one may be reconnecting.
func (j *job) requireWorking(ctx context.Context) error {
	if !j.u.Running {
		return nil
	}
	var lost lostError
	for try := 0; try < 2 && len(j.u.Working) > 0; try++ {
		health := j.CLI.AskHealth(ctx, j.Home.Config.Checks.Timeout.Duration())
		working := health.Working(j.View.In)
		lost.names = slices.DeleteFunc(slices.Clone(j.u.Working), func(name string) bool { return slices.Contains(working, name) })
		if len(lost.names) == 0 {
			break
		}
		lost.pluginFaults, _ = health.PluginFaults() // the names say enough without them
	}
	if len(lost.names) > 0 {
		return &lost
	}
	return j.View.In.Gateway().Ready(ctx)
}
