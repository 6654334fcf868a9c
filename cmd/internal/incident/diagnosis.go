package incident

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// RecordedDiagnosis is what the failure's record says by itself.
func (inc Incident) RecordedDiagnosis() cause.Diagnosis {
	if inc.Recorded != nil {
		return *inc.Recorded
	}
	return inc.Diagnosis
}

// SaysLittle reports a record that tells that OpenClaw failed, and leaves why to the installation.
func (inc Incident) SaysLittle() bool {
	kind := inc.Failure.Kind
	return !inc.RecordedDiagnosis().Cause.IsSpecific() || kind == openclaw.Outage || kind == openclaw.CrashLoop || kind == openclaw.Unanswered
}

// Follow takes the diagnosis of the installation in place of the record's.
func (inc *Incident) Follow(d cause.Diagnosis) {
	if !inc.SaysLittle() {
		return
	}
	if d.Cause != inc.Diagnosis.Cause {
		inc.Note("the installation shows the cause " + string(d.Cause))
	}
	inc.Recorded, inc.Diagnosis = new(inc.RecordedDiagnosis()), d
}

// SetRecorded takes the diagnosis of a fuller record. One that still says little leaves the installation's standing.
func (inc *Incident) SetRecorded(d cause.Diagnosis) {
	followed := inc.Recorded != nil
	inc.Recorded = &d
	if !followed || !inc.SaysLittle() {
		inc.Recorded, inc.Diagnosis = nil, d
	}
}

// NextSteps are the diagnosis's, but for a repair that has already failed.
func (inc Incident) NextSteps() []string {
	return slices.DeleteFunc(slices.Clone(inc.Diagnosis.Next), func(step string) bool {
		return len(inc.Attempts) > 0 && strings.HasPrefix(step, "clawtriage ") && strings.Contains(step, " repair")
	})
}
