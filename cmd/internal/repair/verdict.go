package repair

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/check"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/prompt"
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
	case !h.Options.Repair || inc.State != incident.HandedOff || !inc.MayAttempt():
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
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, h.Options, h.Home.Config.Repair, h.In.Env.Get("PATH"), h.insideAgent())))
}

// check measures the installation and stores the report and the prompt. floor
// is the oldest acceptable version, and restarted says that the Gateway may be starting.
func (h *handoff) check(ctx context.Context, floor string, restarted bool) error {
	h.Tell.Say(news.Progress, "Checking the installation...")
	v, limit := h.view, h.Home.Config.Checks.Timeout.Duration()
	basis := v.Basis()
	req := check.Request{
		In: v.In, Program: v.Program, Limit: limit, Gateway: v.Gateway(ctx),
		Floor: floor, Cause: h.inc.Diagnosis.Cause, Since: h.inc.Time,
	}
	if b := v.LastBoot; restarted {
		req.Patience = min(startupTime, limit)
	} else if b != nil && b.Starting() {
		req.Patience = min(startupTime-time.Since(b.Started).Abs(), limit)
	}
	report, cli := check.Run(ctx, req)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h.cli = cli
	return h.change(func(inc *incident.Incident) (err error) {
		inc.Report, inc.Update = &report, completion(*inc, report.Version, v.Runs)
		count := 0
		if inc.Recheck.Basis == basis {
			count = inc.Recheck.Count + 1
		}
		inc.Recheck = incident.Recheck{Basis: basis, Terms: inc.Recheck.Terms, Last: time.Now().UTC(), Count: count}
		if h.Options.Repair {
			inc.Recheck.Terms = h.terms()
		}
		if blocker := h.blocker(); blocker != nil {
			inc.Recheck.Blocker = blocker.Claim.ID
		}
		p := prompt.Prompt{In: v.In, Program: v.Program, NoRestart: h.Options.NoRestart, Stopped: req.Gateway.Stopped}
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
	if err := h.check(ctx, "", false); err != nil {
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
			return inc.Apply(incident.Pass, inc.Standing())
		})
	case h.nothingLeft():
		return h.apply(incident.Resolve, h.inc.Standing())
	case h.inc.State == incident.Unrepaired && !passes:
		return nil // its reason, how the attempt ended, still stands
	}
	why := h.obstacle(ctx)
	if why == "" || (h.inc.State == incident.HandedOff && !h.Options.Repair && h.inc.Recheck.Terms != "" && !passes) {
		return nil // keep the reason that a run with --repair gave
	}
	return h.handOff(why)
}

// handOff records why nothing was launched.
func (h *handoff) handOff(why string) error {
	return h.change(func(inc *incident.Incident) error {
		if inc.State == incident.HandedOff {
			inc.Restate(why)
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
	// Going back to the version before the update is fair. Going further is not.
	floor := h.inc.Baseline
	if order, ok := openclaw.CompareVersions(h.inc.LastAttempt().Version, floor); !ok || order < 0 {
		floor = h.inc.LastAttempt().Version
	}
	return h.check(ctx, floor, mayBeStarting && h.mayRestart(ctx))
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
			return inc.Apply(incident.Pass, inc.Standing()+" ("+how+")")
		}
		return inc.Apply(incident.Fail, how+"; "+inc.Report.Health())
	})
}
