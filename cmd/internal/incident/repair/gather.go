package repair

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// gather collects the facts. Idle runs call it, so it reads nothing for an incident that is not due.
func (h *repairRun) gather(ctx context.Context) (facts, error) {
	in, repair := h.View.In, h.Home.Config.Repair
	f := facts{
		progress: h.progress, now: time.Now(), inc: h.inc, newest: h.View.Newest, options: h.runner.Options,
		stamp: h.View.InstallStamp(), useRemedies: repair.Remedies, canAsk: h.runner.Confirm != nil, stopping: ctx.Err() != nil,
	}
	if r := h.inc.Requested; r != nil {
		f.options.Repair, f.options.Grant = true, f.options.Grant || r.Grant
	}
	f.faultyConfig, f.stateConsent = h.Home.ConfigFault != nil, h.Home.Config.Restore.State
	if f.options.changes() && !f.options.ByHand {
		f.pausedUntil = incident.PausedUntil(h.Home, in)
	}
	f.insideAgent, _ = agent.Inside(in.Env.Get)
	f.settingsHash = h.repairSettingsHash(f)
	if f.wantsRepair() && h.inc.Recheck.Blocker != "" && !f.isDue() {
		f.blockerLifted = h.isLifted(ctx, h.inc.Recheck.Blocker)
	}
	if needed := f.checked || f.isDue(); !needed || f.stopping || (f.inc.Untold && f.hold == notAsked) {
		return f, nil
	}

	if f.claim == notAsked && f.attempt == noAttempt {
		if err := h.listClaims(ctx); err != nil {
			return f, err
		}
	}
	f.claims, f.supervised = h.claims, in.ExternallySupervised() && !in.Commands().IsSet()
	f.updater = h.View.Program.Busy(ctx, h.View.Runs, f.now)
	if f.checked && !f.unchecked {
		fails := h.inc.Report.Status() == check.Fail || f.configEmptied
		if fails && f.mayFix() && !f.isBusy() {
			f.restoreFacts = h.gatherRestore(ctx)
		}
		f.gateway = h.attemptGatewayFacts(ctx, f.diff)
		f.shown = h.View.Diagnose(h.inc.Report.Failure(), h.inc.Target)
		f.missingFiles = h.inc.Report.Host.MissingFiles() || f.shown.Cause == cause.MissingModule
		if repair.Reinstall && f.missingFiles {
			f.reinstall = h.reinstallCommand()
		}
	}
	f.stopping = ctx.Err() != nil // what was read while stopping cannot be trusted
	return f, nil
}

// repairSettingsHash changes when a repair that was not possible may have become so.
func (h *repairRun) repairSettingsHash(f facts) string {
	settings := fmt.Append(nil, f.options, h.Home.Config.Repair, h.View.In.Env.Get("PATH"), f.insideAgent)
	settings = fmt.Append(settings, f.stateConsent, f.pausedUntil.IsZero(), h.Home.Config.Gateway)
	if f.faultyConfig {
		settings = append(settings, ownConfigFaulty...)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(settings))
}

// listClaims reads the installation's open claims and those that can bear on the incident, ours aside.
func (h *repairRun) listClaims(ctx context.Context) error {
	since := time.Now().Add(-2 * attemptWindow)
	if h.inc.Time.Before(since) {
		since = h.inc.Time
	}
	all, err := h.Home.Claims.List(ctx, since)
	if err != nil {
		return err
	}
	h.claims = slices.DeleteFunc(all, func(c claims.Claim) bool {
		return c.Installation != h.View.In.Name() || (h.Lease != nil && c.ID == h.Lease.ID())
	})
	// A home that cannot be read must not stop the diagnosis. Reserve meets the same fault before any change.
	others, _ := h.Home.OtherClaims(ctx, h.View.In.StateDir, since)
	h.claims = append(h.claims, others...)
	return nil
}

// isLifted looks at every installation's claims, since another profile may share the package.
func (h *repairRun) isLifted(ctx context.Context, blocker claims.ID) bool {
	open, err := h.Home.Claims.List(ctx, time.Now())
	others, othersErr := h.Home.OtherClaims(ctx, h.View.In.StateDir, time.Now())
	open = append(open, others...)
	return err == nil && othersErr == nil && !slices.ContainsFunc(open, func(c claims.Claim) bool { return c.ID == blocker && c.State.Open() })
}
