package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

const putBackTheConfig = "put back the config"

func putBackConfig(s Situation) []Plan {
	if !s.staysUnreadable() && (!s.configFails() || s.Shown != cause.InvalidConfig) {
		return nil
	}
	return s.putBack(Plan{What: putBackTheConfig, Evidence: "it is invalid"}, s.Diff.Config())
}

// configMayFail is false of the snapshot's own config, which passed the checks on this very build.
func (s Situation) configMayFail() bool {
	return s.Diff.OtherBuild || s.Diff.Snapshot.ID == "" || len(s.Diff.Config()) > 0
}

func (s Situation) configFails() bool { return s.configMayFail() && s.Report.Fails(check.Doctor) }

// staysUnreadable reports a config that does not parse, though Doctor has had its turn.
func (s Situation) staysUnreadable() bool {
	return s.ConfigUnreadable && s.Cause == cause.InvalidConfig && s.hasTried(Doctor(""))
}
