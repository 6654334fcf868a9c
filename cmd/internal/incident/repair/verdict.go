package repair

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

const (
	// With nothing changed, an open incident is rechecked after an hour, then ever later, up to a day.
	firstRecheck = time.Hour
	lastRecheck  = 24 * time.Hour
	// startupTime is how long a Gateway may take from its start to being ready.
	startupTime = 90 * time.Second
)

// due reports whether the incident is worth a look. It must be cheap: idle runs ask.
func (h *handoff) due(ctx context.Context) bool {
	inc, r := h.inc, h.inc.Recheck
	switch {
	case inc.State != incident.HandedOff && inc.State != incident.Unrepaired:
		return true
	case h.view.Newest.Supersedes(inc), r.Basis != h.view.Basis():
		return true
	case time.Since(r.Last).Abs() >= min(firstRecheck<<min(r.Count, 8), lastRecheck):
		return true
	case !h.options().Repair || inc.State != incident.HandedOff || !inc.MayAttempt():
		return false
	case r.Terms != h.terms():
		return true
	case r.Blocker == "":
		return false
	}
	open, err := h.Home.Claims.List(ctx, time.Now())
	return err == nil && !slices.ContainsFunc(open, func(c claims.Claim) bool { return c.ID == r.Blocker && c.State.Open() })
}

// terms changes when a repair that was not possible may have become so.
func (h *handoff) terms() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, h.options(), h.Home.Config.Repair, h.In.Env.Get("PATH"), h.insideAgent())))
}

// request says what the incident's checks must measure.
func (h *handoff) request(ctx context.Context) check.Request {
	v := h.view
	update := completion(h.inc, v.Program.Package().Version, v.Runs)
	req := check.Request{
		In: v.In, Program: v.Program, Limit: h.Home.Config.Checks.Timeout.Duration(), Gateway: v.Gateway(ctx),
		Cause: h.inc.Diagnosis.Cause, Since: h.inc.Time, Pending: update != "" && update != incident.Complete,
	}
	if b := v.LastBoot; b != nil && b.Starting() {
		req.Patience = min(startupTime-time.Since(b.Started).Abs(), req.Limit)
	}
	return req
}

// check measures the installation and stores the report and the prompt.
func (h *handoff) check(ctx context.Context, req check.Request) error {
	h.Tell.Say(event.Progress, "Checking the installation...")
	v, basis := h.view, h.view.Basis()
	report, cli := check.Run(ctx, req)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h.cli = cli
	p := incident.Prompt{In: v.In, Program: v.Program, NoRestart: h.Options.NoRestart, Stopped: h.staysStopped(ctx)}
	return h.change(func(inc *incident.Incident) (err error) {
		inc.Report, inc.Update = &report, completion(*inc, report.Version, v.Runs)
		count := 0
		if inc.Recheck.Basis == basis {
			count = inc.Recheck.Count + 1
		}
		inc.Recheck = incident.Recheck{Basis: basis, Terms: inc.Recheck.Terms, Last: time.Now().UTC(), Count: count}
		if h.options().Repair {
			inc.Recheck.Terms = h.terms()
		}
		if blocker := h.blocker(); blocker != nil {
			inc.Recheck.Blocker = blocker.Claim.ID
		}
		h.prompt, err = p.Save(h.store, inc)
		return err
	})
}

// completion says whether the intended version, or a later one, is installed.
func completion(inc incident.Incident, installed string, runs []openclaw.Run) incident.Completion {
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
	retried := slices.ContainsFunc(runs, func(r openclaw.Run) bool { return r.Succeeded() && r.Started.After(inc.Time) })
	switch {
	case retried, comparable && order > 0:
		return incident.Complete
	case comparable:
		return incident.Incomplete
	}
	return incident.Unknown
}

// nothingLeft reports that the checks pass and the update, if there was one, is complete.
func (h *handoff) nothingLeft() bool {
	return h.inc.Report.Status() == check.Pass && (h.inc.Update == "" || h.inc.Update == incident.Complete)
}

// recheck looks at an incident without a claim, so it can launch nothing.
func (h *handoff) recheck(ctx context.Context) error {
	if err := h.check(ctx, h.request(ctx)); err != nil {
		return err
	}
	passes, last := h.inc.Report.Status() == check.Pass, h.inc.LastAttempt()
	switch {
	case h.inc.State == incident.Unrepaired && last != nil && !last.Checked:
		return h.change(func(inc *incident.Incident) error {
			inc.LastAttempt().Checked = true
			if !passes {
				return nil
			}
			return inc.Apply(incident.Pass, inc.HealthSummary())
		})
	case h.nothingLeft():
		return h.apply(incident.Resolve, h.inc.HealthSummary())
	case h.inc.State == incident.Unrepaired && !passes:
		return nil // its reason, how the attempt ended, still stands
	}
	why := h.obstacle(ctx)
	if why == "" || (h.inc.State == incident.HandedOff && !h.options().Repair && h.inc.Recheck.Terms != "" && !passes) {
		return nil // keep the reason that a run with --repair gave
	}
	return h.handOff(why)
}

// handOff records why nothing was launched.
func (h *handoff) handOff(why string) error {
	return h.change(func(inc *incident.Incident) error {
		if inc.State == incident.HandedOff {
			inc.SetReason(why)
			return nil
		}
		return inc.Apply(incident.HandOff, why)
	})
}

// conclude checks the installation after an attempt, and records the verdict. how says how the attempt ended.
func (h *handoff) conclude(ctx context.Context, how string) error {
	h.cli = openclaw.CLI{In: h.view.In, Program: h.view.Program}
	if err := h.recheckAfterChange(ctx, true); err != nil && ctx.Err() == nil {
		return err
	}
	return h.record(ctx.Err() == nil, how)
}

// recheckAfterChange checks an installation that the attempt may have changed.
func (h *handoff) recheckAfterChange(ctx context.Context, mayBeStarting bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := h.refresh(ctx); err != nil {
		return err
	}
	req, began := h.request(ctx), h.inc.LastAttempt().Version
	// Going back to the version before the update is fair. Going further is not.
	req.Floor = cmp.Or(h.inc.Baseline, began)
	if order, ok := openclaw.CompareVersions(began, req.Floor); ok && order < 0 {
		req.Floor = began
	}
	if before := h.inc.Report; before != nil && before.Of(check.Gateway).Status == check.Fail && !req.Gateway.Running {
		// Removing its service, or calling it remote, does not mend a Gateway.
		req.Gateway = check.Expectation{Running: true}
	}
	if mayBeStarting && h.mayRestart(ctx) {
		req.Patience = min(startupTime, req.Limit)
	}
	return h.check(ctx, req)
}

// record ends the attempt by the incident's report, if checked says that it was made after the attempt.
func (h *handoff) record(checked bool, how string) error {
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		last.Ended, last.Checked = time.Now().UTC(), checked
		last.ConfigDiff = h.configDiff(last.ConfigCopy)
		switch {
		case !checked:
			inc.Recheck.Basis = ""
			return inc.Apply(incident.Fail, how+"; it is checked on the next run")
		case inc.Report.Status() == check.Pass:
			return inc.Apply(incident.Pass, inc.HealthSummary()+" ("+how+")")
		}
		return inc.Apply(incident.Fail, how+"; "+inc.Report.Health())
	})
}
