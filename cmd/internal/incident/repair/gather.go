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
)

// gather reads the facts that need no check. Idle runs call it, so it reads nothing for an incident that is not due.
func (h *repairRun) gather(ctx context.Context) error {
	in, f := h.View.In, &h.facts
	f.now, f.newest, f.stamp = time.Now(), h.View.Newest, h.View.InstallStamp()
	f.options, f.config, f.faultyConfig = h.runner.Options, h.Home.Config, h.Home.ConfigFault != nil
	if r := h.inc.Requested; r != nil {
		f.options.Repair, f.options.Grant = true, f.options.Grant || r.Grant
	}
	if f.options.changes() && !f.options.ByHand {
		f.pausedUntil = incident.PausedUntil(h.Home, in)
	}
	f.insideAgent, _ = agent.Inside(in.Env.Get)
	f.settingsHash = h.repairSettingsHash()
	f.answered, f.hostCleared = h.View.Answered(), (f.mayRepeat() || f.inAttempt) && h.isHostCleared(ctx)
	if f.wantsRepair() && h.inc.Recheck.Blocker != "" && !f.isDue() {
		f.blockerLifted = h.isLifted(ctx, h.inc.Recheck.Blocker)
	}
	if !f.isDue() && h.hold == nil {
		return nil
	}
	f.supervised = in.ExternallySupervised() && !in.Commands().IsSet()
	f.updater = in.Busy(ctx, h.View.Program, h.View.Runs)
	if f.hasClaim {
		return nil // no other claim can come or go
	}
	return h.listClaims(ctx)
}

func (h *repairRun) repairSettingsHash() string {
	settings := fmt.Append(nil, h.options, h.config.Repair, h.View.In.Env.Get("PATH"), h.insideAgent)
	settings = fmt.Append(settings, h.config.Restore.State, h.pausedUntil.IsZero(), h.config.Gateway)
	if h.faultyConfig {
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
