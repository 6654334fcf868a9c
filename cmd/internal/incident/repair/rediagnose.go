package repair

import (
	"context"
	"errors"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/diagnose"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// rediagnose gives the incidents of this outage whose records say little the cause that the installation
// shows. It follows each failing check, until something other than a restart has been done about it.
func (h *repairRun) rediagnose(ctx context.Context) error {
	if !h.inc.SaysLittle() || h.inc.Report.Status() != check.Fail || !h.isUntouched() {
		return nil
	}
	if h.updater != nil && h.updater.Live {
		return nil // half an update would pass for damage
	}
	if readsState := !h.restartComesFirst(); h.checks.files == nil || (readsState && !h.checks.filesReadState) {
		h.checks.files, h.checks.filesReadState = new(h.Installation().ReadFiles(ctx, h.found.Diff, readsState)), readsState
	}
	d := h.Installation().Diagnose(ctx, h.inc, *h.inc.Report, *h.checks.files)
	if ctx.Err() != nil {
		return nil
	}
	if !d.Cause.IsSpecific() {
		if h.inc.Recorded == nil || h.inc.Diagnosis.Who != cause.Person {
			return nil
		}
		d = *h.inc.Recorded // the person has acted, and the old cause must not bar a repair
	}

	before := h.inc.Diagnosis.Cause
	prompt := h.promptFor(ctx)
	follow := func(inc *incident.Incident) (text string, err error) {
		if inc.Follow(d); inc.PromptPath == "" {
			return "", nil
		}
		return prompt.Save(h.store, inc)
	}
	err := h.change(func(inc *incident.Incident) (err error) {
		h.prompt, err = follow(inc)
		return err
	})
	if err != nil || h.inc.Diagnosis.Cause == before {
		return err
	}
	all, _ := h.store.All(h.inc.Installation) // the run reports a damaged one
	for _, other := range all {
		if isSameOutage(other, h.inc) {
			_, changeErr := h.store.Change(other.ID, func(inc *incident.Incident) error { _, err := follow(inc); return err })
			err = errors.Join(err, changeErr)
		}
	}
	return err
}

// isUntouched reports that no attempt has changed the installation, since the last retry.
func (h *repairRun) isUntouched() bool {
	if h.inAttempt {
		return h.lastChange().IsZero()
	}
	return h.inc.MayAttempt()
}

// isSameOutage reports another incident that says little, and since which OpenClaw has not been seen to work.
func isSameOutage(other, inc incident.Incident) bool {
	seenWorking := other.Report != nil && other.Report.Status() != check.Fail
	if other.ID == inc.ID || !other.SaysLittle() || !other.MayAttempt() || seenWorking {
		return false
	}
	// A superseded failure that names no cause may have left the Gateway running.
	wasDown := other.RecordedDiagnosis().Cause != cause.Unknown && inc.Time.Sub(other.Time).Abs() < diagnose.CrashWindow
	return other.State.Open() || (other.State == incident.Superseded && wasDown)
}
