package repair

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

func TestARepairRunCompletesNoUpdate(t *testing.T) {
	inc := incident.Incident{Time: time.Now().Add(-time.Hour), Baseline: "2026.9.6"}
	inc.Failure = openclaw.Failure{Kind: openclaw.UpdateFailure, Result: openclaw.Result{RunID: "failed"}}
	for _, c := range []struct {
		failedIsRepair, laterIsRepair bool
		want                          incident.Completion
	}{{false, false, incident.Complete}, {false, true, incident.Incomplete}, {true, true, incident.Complete}} {
		runs := []statedb.Run{
			{ID: "later", Status: "succeeded", Started: time.Now(), Repair: c.laterIsRepair},
			{ID: "failed", Status: "failed", Repair: c.failedIsRepair},
		}
		if got := completion(inc, inc.Baseline, runs); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
