package update

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// try stages the target and tries it on a copy, while the old Gateway serves.
func (j *job) try(ctx context.Context) (result, error) {
	if j.resumed {
		return j.interrupted(), j.Finish(ctx)
	}
	err := j.Reserve(ctx)
	if err == nil {
		err = j.stageAndTry(ctx)
	}
	switch t := j.u.Trial; {
	case ctx.Err() != nil && !change.IsUnproven(err):
		return j.interrupted(), nil
	case err != nil:
		return j.refused(ctx, err)
	case t.Verdict == trial.Failed:
		j.refuseRelease()
		return onFault, nil
	case t.Verdict == trial.Unsure:
		j.Tell.Say(event.Remark, fmt.Sprintf("The trial shows nothing of %s, so only the live proof can: %s", j.u.To, t.Fault))
	}
	if !j.options.Check {
		return onDone, nil
	}
	j.u.Reason = "nothing is in the way of " + j.u.To
	if j.u.Trial.Verdict == trial.Passed {
		j.u.Reason += ", and it answered a turn on a copy of your state"
	}
	return onCheckOnly, nil
}

func (j *job) interrupted() result {
	j.u.Interrupted, j.u.Reason = true, "it was interrupted before anything had changed"
	return onFault
}

func (j *job) stageAndTry(ctx context.Context) (err error) {
	if j.CLI.ManagerArgv("npm") == nil {
		j.u.Trial = trial.Report{Verdict: trial.Unsure, Fault: "npm is needed to stage it, and was not found"}
		return nil
	}
	began := time.Now()
	j.hasStaged = true
	_ = os.Remove(LogPath(j.Home, j.View.In)) // the last update's
	j.say("Staging %s beside the package...", j.u.To)
	if j.staged, err = j.Stage(ctx, j.u.To, true); err != nil {
		return err
	}
	j.done(began, "Staged %s", j.u.To)
	began = time.Now()
	j.say("Copying the state for a trial...")
	if j.u.Trial, err = trial.Run(ctx, &j.Site, j.staged, j.u.Working); err == nil {
		j.done(began, "Tried it on a copy: %s", j.u.Trial.Verdict)
	}
	return err
}

func (j *job) refuseRelease() {
	j.u.Fault = j.u.Trial.Fault
	j.u.Reason = fmt.Sprintf("%s failed its trial on a copy, so %s stays and was never stopped", j.u.To, j.u.From)
	d := j.View.Diagnose(openclaw.Failure{Kind: openclaw.UpdateFailure, Error: j.u.Fault}, j.u.To)
	j.u.Diagnosis = new(diagnoseTrial(j.u.Trial, d, j.View.Install(j.u.To), j.View.In.Command("update", "--check")))
}

// diagnoseTrial goes by what the error shows. If that is nothing, the release is at fault, as the installed one passed.
// A timeout convicts none. A cause's own steps are for an installation that has it, and this one works.
func diagnoseTrial(t trial.Report, d cause.Diagnosis, target cause.Install, tryAgain string) cause.Diagnosis {
	next := []string{"# Mend what the error names, or wait for a later release.", tryAgain}
	switch {
	case t.TimedOut:
		d, next = cause.Named(cause.Timeout, target), []string{"# Try it again when the host is idle.", tryAgain}
	case strings.Contains(t.Fault, "plugin-errors: "):
		d = cause.Named(cause.PluginFailure, target)
	case !d.Cause.IsSpecific() || d.Cause == cause.MissingModule:
		d = cause.Named(cause.BadRelease, target)
	}
	if d.Next = next; d.Cause == cause.BadRelease {
		d.Next = []string{"# nothing. A later release will be tried."}
	}
	return d
}

// unstage removes what is left of the staged package, unless a process may still be using it.
func (j *job) unstage(err error) error {
	if change.IsUnproven(err) || !j.hasStaged {
		return err
	}
	if left := j.Unstage(); left != nil {
		j.Tell.Warn("the staged package could not be removed: " + left.Error())
	}
	return err
}
