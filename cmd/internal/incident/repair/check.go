package repair

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/diagnose"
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
	files *diagnose.Files
	// filesReadState says that files were read with every page of the databases.
	filesReadState bool
}

// runChecks measures the installation before any attempt.
func (h *repairRun) runChecks(ctx context.Context, full bool) error {
	if h.checks.stamp != h.stamp {
		*h.checks = sharedChecks{stamp: h.stamp}
	}
	req := h.CheckRequest(ctx, h.inc)
	req.Memo, h.reused = &h.checks.memo, h.checks.memo.Used()
	req.Patience = h.startingTime(ctx, req)
	err := h.checkAndSave(ctx, req, full)
	if err == nil && h.hasClaim {
		// The checks take a while, in which an update may have begun or failed.
		err = h.refresh(ctx)
	}
	if err != nil {
		return err
	}
	return h.gatherFindings(ctx)
}

// checkAgain measures an installation that the attempt may have changed. Our own steps have
// waited for the Gateway that they start, so only what else has run may need patience.
func (h *repairRun) checkAgain(ctx context.Context, full, mayBeStarting bool) error {
	if err := h.refresh(ctx); err != nil {
		return err
	}
	req := h.RecheckRequest(ctx, h.inc, h.inc.LastAttempt().Version)
	if mayBeStarting {
		req.Patience = h.startingTime(ctx, req)
		h.gateway = h.gatewayFacts(ctx, h.inc, nil)
		if whyNoRestart(h.facts) == none && !h.serviceStopped && !h.restartFollows() {
			req.Patience = min(startupTime, req.Limit)
		}
	}
	if err := h.checkAndSave(ctx, req, full); err != nil {
		return err
	}
	return h.gatherFindings(ctx)
}

// restartFollows reports that a Gateway which is down will be restarted, so that there is no need to wait for it.
func (h *repairRun) restartFollows() bool { return h.inAttempt && h.config.Repair.Remedies }

// startingTime is how much longer a Gateway that is seen to be starting may take.
func (h *repairRun) startingTime(ctx context.Context, req check.Request) time.Duration {
	switch boot := h.View.LastBoot; {
	case h.View.In.IsHung():
		return 0
	case req.Gateway.Starting:
		return min(startupTime, req.Limit)
	case boot != nil && boot.Starting():
		return max(min(startupTime-time.Since(boot.Started).Abs(), req.Limit), h.HangTime(ctx))
	}
	return h.HangTime(ctx)
}

// HangTime is how long a Gateway whose process lives is watched for progress, before it counts as down.
func (w *Worker) HangTime(ctx context.Context) time.Duration {
	if w.View.In.IsHung() || w.CLI.GatewayProcess(ctx) == nil {
		return 0
	}
	return min(20*time.Second, w.Home.Config.Checks.Timeout.Duration())
}

// checkAndSave stores the report and the prompt, and notes when to look again.
func (h *repairRun) checkAndSave(ctx context.Context, req check.Request, full bool) (err error) {
	v, stamp := h.View, h.View.InstallStamp()
	if h.options.Restore {
		// Bring the Gateway back first, and run the slow checks after.
		req.Quick, req.Steady = h.mayRestore() && !full, h.steadyTime(ctx)
	}
	if req.Channels {
		req.Steady = max(req.Steady, min(channelGrace, req.Limit))
	}
	// A channel looks well for a while after each start, so one that has failed must be seen to work.
	var mustWork []string
	for _, id := range check.DegradedChannels(h.inc.Failure) {
		mustWork = append(mustWork, "channel "+id)
	}
	if len(h.inc.Attempts) > 0 {
		mustWork = append(mustWork, h.WorkedBefore()...)
	}
	var report check.Report
	if len(h.inc.Attempts)+len(mustWork) == 0 {
		var survey check.Survey
		survey, err = h.Check(ctx, req)
		report = survey.Report
	} else {
		report, err = h.Prove(ctx, req, h.Wanted(mustWork))
	}
	if err != nil {
		return err
	}
	prompt, up := h.promptFor(ctx), report.Time
	if !h.inAttempt && !h.inc.Down.IsZero() && !report.IsDown() { // it came back while nobody looked
		up = time.Now().Add(-v.In.Gateway().Readiness(ctx).Uptime).UTC()
	}
	return h.change(func(inc *incident.Incident) (err error) {
		if report.IsDown() {
			inc.Down, inc.Up = cmp.Or(inc.Down, v.DownSince(), report.Time), time.Time{}
		} else if !inc.Down.IsZero() && inc.Up.IsZero() && report.Of(check.Gateway).Status == check.Pass {
			inc.Up = up
		}
		inc.Report, inc.Update = &report, completion(*inc, report.Version, v.Runs)
		inc.Recheck = h.nextRecheck(inc.Recheck, stamp, time.Now().UTC())
		h.prompt, err = prompt.Save(h.store, inc)
		return err
	})
}

func (h *repairRun) promptFor(ctx context.Context) incident.Prompt {
	stopped := h.gatewayFacts(ctx, h.inc, nil).staysStopped
	return incident.Prompt{In: h.View.In, Program: h.View.Program, NoRestart: h.options.NoRestart, Stopped: stopped}
}

// nextRecheck is what isDue will compare with, after checks on this stamp.
func (f facts) nextRecheck(last incident.Recheck, stamp string, now time.Time) incident.Recheck {
	next := incident.Recheck{InstallStamp: stamp, Terms: last.Terms, Last: now, HostCleared: f.hostCleared}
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
	h.See(view)       // a fault of one source is reported by the next pass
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
