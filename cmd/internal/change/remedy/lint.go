package remedy

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// askLint has Doctor look for what a valid config and the state may need. That takes as long as a start,
// so it is left out where the config is known to be broken, or a crash has been put down to something else.
func askLint(s Situation) []Plan {
	if !s.Report.Quick || !s.configMayFail() || s.configFails() || s.crashIsExplained() {
		return nil
	}
	return []Plan{{What: "run the slow checks", Lint: true}}
}

// crashIsExplained is false once something has been changed, and before the state would go back.
func (s Situation) crashIsExplained() bool {
	isRelease := s.Cause == cause.BadRelease && s.Diff.OtherBuild
	hasChanged := slices.ContainsFunc(s.Steps, snapshot.Restore.MayHaveChanged)
	return s.Crash.InCode && !hasChanged && !s.NeedsState() && (isRelease || len(s.Crash.Plugins) > 0)
}
