package repair

import (
	"context"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// The limits on attempts.
const (
	attemptWindow = 24 * time.Hour
	maxAttempts   = 3 // on one installation within the window
)

// obstacle says why no attempt may be made on the checked incident, or returns "".
func (h *handoff) obstacle(ctx context.Context) string {
	report := h.inc.Report
	if blocker := h.blocker(); blocker != nil {
		return blockedBy(blocker)
	}
	if busy := h.view.Program.Busy(ctx, h.view.Runs, time.Now()); busy != nil {
		return busy.Reason
	}
	if report.Status() == check.Pass {
		return h.inc.HealthSummary()
	}
	if !h.options().Repair {
		return "no repair was asked for (--repair)"
	}
	if why := h.forbidden(); why != "" {
		return why
	}
	if report.Status() == check.Unknown {
		return "no check is known to fail: " + report.With(check.Unknown)[0].Detail
	}
	return h.beyondRepair(ctx)
}

func blockedBy(conflict *claims.ConflictError) string {
	return fmt.Sprintf("%v; once nothing of it is running, lift it with: clawtriage debug release %s", conflict, conflict.Claim.ID)
}

// forbidden says what rules out an attempt whatever the checks say, or returns "".
func (h *handoff) forbidden() string {
	inc := h.inc
	recent := 0
	for _, c := range h.claims {
		if !c.Attempted.IsZero() && time.Since(c.Attempted).Abs() < attemptWindow { // either side, as the clock may have been set back
			recent++
		}
	}
	switch {
	case !inc.MayAttempt():
		return "it has had its attempt; allow another with: clawtriage retry " + string(inc.ID)
	case inc.Declined:
		return "you declined the repair; to be asked again: clawtriage retry " + string(inc.ID)
	case h.insideAgent() != "":
		return "clawtriage is running inside an agent (" + h.insideAgent() + " is set)"
	case h.view.In.ExternallySupervised():
		return "an external supervisor manages this installation"
	case inc.Failure.Refusal() != "":
		return inc.Failure.Refusal()
	case inc.Diagnosis.Who == cause.Person:
		return "only a person can fix " + string(inc.Diagnosis.Cause)
	case time.Since(inc.Time) >= attemptWindow:
		return "the failure is over 24 hours old"
	case time.Until(inc.Time) >= attemptWindow:
		return "the failure is dated over 24 hours ahead of the clock, so its age is unknown"
	case recent >= maxAttempts:
		return fmt.Sprintf("this installation has had %d attempts in 24 hours", recent)
	}
	return ""
}

func (h *handoff) insideAgent() string {
	marker, _ := agent.Inside(h.In.Env.Get)
	return marker
}

// beyondRepair says why what fails now is not ours to fix, or returns "".
func (h *handoff) beyondRepair(ctx context.Context) string {
	report := h.inc.Report
	if now := h.view.Diagnose(report.Failure(), h.inc.Target); now.Who == cause.Person {
		return "the checks show " + string(now.Cause) + ", which only a person can fix"
	}
	for _, c := range report.With(check.Fail) {
		if c.Name != check.Gateway && c.Name != check.RPC {
			return ""
		}
	}
	// A Gateway started under the keeper would die with it, so no attempt could pass.
	if why := h.restartBar(ctx); why != "" {
		return "only the Gateway is left to restart, and " + why
	}
	return ""
}

// restartBar says why we may not restart the Gateway, or returns "".
func (h *handoff) restartBar(ctx context.Context) string {
	expected := h.view.Gateway(ctx)
	switch {
	case h.Options.NoRestart:
		return "--no-restart forbids that"
	case h.serviceStopped:
		return errServiceStopped.Error()
	case !expected.Running:
		return expected.Why
	}
	if _, managed := h.cli.ServiceStopped(ctx); !managed {
		return "it has no service manager: restart it the way you started it"
	}
	if h.staysStopped(ctx) {
		return "its service was stopped on purpose"
	}
	return ""
}

// staysStopped reports whether the Gateway was stopped on purpose, be it while it ran or after it crashed.
func (h *handoff) staysStopped(ctx context.Context) bool {
	if last := h.view.LastBoot; last != nil && last.StoppedCleanly() {
		// An update or a repair that stops the service leaves a clean stop behind too.
		return h.view.Gateway(ctx).Stopped
	}
	stopped, _ := h.cli.ServiceStopped(ctx)
	return stopped
}

func (h *handoff) mayRestart(ctx context.Context) bool { return h.restartBar(ctx) == "" }
