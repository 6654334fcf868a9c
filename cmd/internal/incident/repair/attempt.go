package repair

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// reserve keeps other homes off the installation. One of them may have changed it since the checks.
func (h *repairRun) reserve(ctx context.Context) error {
	err := h.Reserve(ctx)
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		h.claims = append(h.claims, conflict.Claim)
		return nil
	}
	if err != nil {
		h.progress.reservation, h.progress.reserveFault = refused, h.View.In.Excerpt(err.Error(), 400)
		return nil
	}
	h.progress.reservation = granted
	before := len(h.claims)
	if err := h.listClaims(ctx); err != nil {
		return err
	}
	if len(h.claims) > before || h.progress.sharedChecks {
		h.progress.checked, *h.checks = false, sharedChecks{}
	}
	return nil
}

// beginAttempt copies the config and counts the attempt.
func (h *repairRun) beginAttempt(ctx context.Context) error {
	*h.checks = sharedChecks{}
	copyPath := h.store.Path(h.inc.ID, fmt.Sprintf("openclaw.before-%d.json", len(h.inc.Attempts)+1))
	configCopy, err := CopyConfig(h.View.In, copyPath)
	if err != nil {
		h.progress.copyFault = h.View.In.Excerpt(err.Error(), 300)
		return nil
	}
	// Nothing launches until the count is durable, so a crash earns no extra attempt.
	if err := h.Lease.CountAttempt(ctx); err != nil {
		return err
	}
	if err := h.change(func(inc *incident.Incident) error {
		inc.Attempts = append(inc.Attempts, incident.Attempt{
			Claim: h.Lease.ID(), Started: time.Now().UTC(), Version: inc.Report.Version, ConfigCopy: configCopy,
		})
		return nil
	}); err != nil {
		return err
	}
	h.progress.attempt, h.watch = attemptRunning, watchService(ctx, h.CLI)
	return nil
}

// duringAttempt does one step of the attempt. A fault cuts the attempt short, which then still gets its verdict.
func (h *repairRun) duringAttempt(ctx context.Context, work func(context.Context) error) error {
	if h.progress.attempt == noAttempt {
		return work(ctx)
	}
	if h.progress.attempt == attemptCut {
		if err := work(ctx); ctx.Err() == nil {
			return err
		}
		return nil
	}
	watched := h.watch.ctx
	err := work(watched)
	switch {
	case isUnproven(err):
		h.note(fmt.Sprintf("its processes could not be proven gone, so claim %s is fenced", h.Lease.ID()))
	case errors.Is(context.Cause(watched), errServiceStopped):
		h.note("cancelled: " + errServiceStopped.Error())
		h.progress.serviceStopped = true
	case ctx.Err() != nil:
		h.note(string(toldToStop))
	case err != nil:
		h.note(h.View.In.Excerpt(err.Error(), 300))
	default:
		return nil
	}
	h.watch.stop()
	h.progress.attempt = attemptCut
	h.progress.markChanged(true)
	return nil
}

func isUnproven(err error) bool {
	return errors.Is(err, keeper.ErrUnproven) || errors.Is(err, claims.ErrFenced)
}

func (h *repairRun) note(what string) {
	if what != "" {
		h.notes = append(h.notes, what)
	}
}

// endAttempt records the verdict. Only checks that ran after the last change can say repaired.
func (h *repairRun) endAttempt(why reason, f facts) error {
	h.note(f.explain(why))
	if err := h.recordRestores(); err != nil {
		return err
	}
	how, checked := strings.Join(h.notes, "; "), !h.progress.unchecked
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		last.Ended, last.Checked = time.Now().UTC(), checked
		last.ConfigDiff, last.LackedConsent = h.View.In.ConfigDiff(last.ConfigCopy), why == stateNeedsConsent
		last.ConfigChanges = harmless.ConfigChanges(h.View.In, last.ConfigCopy)
		if last.ConfigDiff != "" && last.ConfigChanges == nil {
			last.ConfigChanges = []string{"only comments or layout"}
		}
		switch {
		case !checked:
			inc.Recheck.InstallStamp = ""
			return inc.Apply(incident.Fail, how+"; it is checked on the next run")
		case inc.Report.Status() == check.Pass && !h.progress.configEmptied:
			return inc.Apply(incident.Pass, inc.HealthSummary()+" ("+how+")")
		}
		// A command must end the line that it is on.
		reason, nextStep := how+"; "+inc.Report.Summary(), f.nextStep(why)
		if nextStep != "" {
			reason = inc.Report.Summary() + "; " + how
		}
		err := inc.Apply(incident.Fail, reason)
		inc.NextStep = nextStep
		return err
	})
}

// judgeAttempt gives its verdict to an attempt that an earlier run could not check.
func (h *repairRun) judgeAttempt() error {
	return h.change(func(inc *incident.Incident) error {
		inc.LastAttempt().Checked = true
		if inc.Report.Status() != check.Pass {
			return nil
		}
		return inc.Apply(incident.Pass, inc.HealthSummary())
	})
}
