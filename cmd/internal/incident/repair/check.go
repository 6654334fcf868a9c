package repair

import (
	"context"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

const (
	// startupTime is how long a Gateway may take from its start to being ready.
	startupTime = 90 * time.Second
	// channelGrace is how long after its start a Gateway calls a channel ready that has not connected.
	channelGrace = 2 * time.Minute
)

// sharedChecks let one pass run the checks' commands once, however many incidents are due.
// They never justify an attempt on a second incident, nor judge one.
type sharedChecks struct {
	stamp string
	memo  check.Memo
	files *fileEvidence
}

// runChecks measures the installation before any attempt.
func (h *repairRun) runChecks(ctx context.Context, f facts) error {
	if h.checks.stamp != f.stamp {
		*h.checks = sharedChecks{stamp: f.stamp}
	}
	req := h.CheckRequest(ctx, h.inc)
	h.restoreFacts = nil
	req.Memo, h.progress.sharedChecks = &h.checks.memo, h.checks.memo.Used()
	err := h.checkAndSave(ctx, req, f)
	if err == nil && f.claim == granted {
		// The checks take a while, in which an update may have begun or failed.
		err = h.refresh(ctx)
	}
	if err != nil {
		return err
	}
	return h.followInstallation(ctx, f)
}

// checkAgain measures an installation that the attempt may have changed.
func (h *repairRun) checkAgain(ctx context.Context, f facts) error {
	if err := h.refresh(ctx); err != nil {
		return err
	}
	h.restoreFacts = nil
	req := h.RecheckRequest(ctx, h.inc, h.inc.LastAttempt().Version)
	if f.mayBeStarting {
		if f.gateway = h.attemptGatewayFacts(ctx, nil); f.mayStart() {
			req.Patience = min(startupTime, req.Limit)
		}
	}
	if err := h.checkAndSave(ctx, req, f); err != nil {
		return err
	}
	return h.followInstallation(ctx, f) // a restart that failed has left a fresh account
}

// checkAndSave stores the report and the prompt, and notes when to look again.
func (h *repairRun) checkAndSave(ctx context.Context, req check.Request, f facts) error {
	v, stamp := h.View, h.View.InstallStamp()
	switch boot := v.LastBoot; {
	case req.Patience > 0, len(f.fixes) > 0 && !f.mayBeStarting: // a fix has waited already
	case req.Gateway.Starting:
		req.Patience = min(startupTime, req.Limit)
	case boot != nil && boot.Starting():
		req.Patience = min(startupTime-time.Since(boot.Started).Abs(), req.Limit)
	}
	if f.options.Restore {
		// Bring the Gateway back first, and run the slow checks after.
		req.Quick, req.Steady = f.mayFix() && !f.fullChecks, h.steadyTime(ctx)
	}
	if req.Channels {
		req.Steady = max(req.Steady, min(channelGrace, req.Limit))
	}
	report, err := h.Check(ctx, req)
	if err != nil {
		return err
	}
	prompt := h.promptFor(ctx, f)
	err = h.change(func(inc *incident.Incident) (err error) {
		inc.Report, inc.Update = &report, completion(*inc, report.Version, v.Runs)
		inc.Recheck = f.nextRecheck(inc.Recheck, stamp, time.Now().UTC())
		h.prompt, err = prompt.Save(h.store, inc)
		return err
	})
	if err == nil {
		h.progress.checked, h.progress.unchecked, h.progress.fullChecks = true, false, false
	}
	return err
}

func (h *repairRun) promptFor(ctx context.Context, f facts) incident.Prompt {
	stopped := h.attemptGatewayFacts(ctx, nil).staysStopped
	return incident.Prompt{In: h.View.In, Program: h.View.Program, NoRestart: f.options.NoRestart, Stopped: stopped}
}

// nextRecheck is what isDue will compare with, after checks on this stamp.
func (f facts) nextRecheck(last incident.Recheck, stamp string, now time.Time) incident.Recheck {
	next := incident.Recheck{InstallStamp: stamp, Terms: last.Terms, Last: now}
	if last.InstallStamp == stamp {
		next.Count = last.Count + 1
	}
	if f.options.changes() {
		next.Terms = f.settingsHash
	}
	if blocker := f.blocker(); blocker != nil {
		next.Blocker = blocker.Claim.ID
	}
	return next
}

// refresh takes in what happened meanwhile.
func (h *repairRun) refresh(ctx context.Context) error {
	taker := h.runner.intake()
	taker.Tell = h.tellLater
	view, err := taker.Run(ctx, h.runner.In.Reload())
	if view == nil {
		return err
	}
	h.View = view     // a fault of one source is reported by the next pass
	return h.reload() // a fuller copy may have named another cause
}

// completion says whether the intended version, or a later one, is installed.
func completion(inc incident.Incident, installed string, runs []statedb.Run) incident.Completion {
	if back := inc.WentBack(); back != nil && installed == back.To && inc.Target == "" {
		return incident.Incomplete
	}
	if inc.Failure.Kind != openclaw.UpdateFailure {
		return ""
	}
	if order, ok := openclaw.CompareVersions(installed, inc.Target); ok {
		if order >= 0 {
			return incident.Complete
		}
		return incident.Incomplete
	}
	order, comparable := openclaw.CompareVersions(installed, inc.Baseline)
	// A repair installs nothing, so its success completes no update but a repair that failed.
	wasRepair := slices.ContainsFunc(runs, func(r statedb.Run) bool { return r.Repair && r.ID == inc.Failure.Result.RunID })
	retried := slices.ContainsFunc(runs, func(r statedb.Run) bool {
		return r.Succeeded() && r.Started.After(inc.Time) && (wasRepair || !r.Repair)
	})
	switch {
	case retried, comparable && order > 0:
		return incident.Complete
	case comparable:
		return incident.Incomplete
	}
	return incident.Unknown
}
