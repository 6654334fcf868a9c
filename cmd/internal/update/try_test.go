package update

import (
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

func TestATimeoutInTheTrialConvictsNoRelease(t *testing.T) {
	for timedOut, want := range map[bool]cause.ID{true: cause.Timeout, false: cause.BadRelease} {
		d := diagnoseTrial(trial.Report{TimedOut: timedOut}, cause.Diagnosis{Cause: cause.Unknown}, cause.Install{}, "again")
		if d.Cause != want || slices.Contains(d.Next, "again") != timedOut {
			t.Errorf("timed out: %v; got %+v", timedOut, d)
		}
	}
}
