package remedy

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
)

// Config is what was found of OpenClaw's config.
type Config struct {
	mend.Verdict
	// Outdated means that the version has changed under it.
	Outdated bool
	Parses   bool
	// Guesses reverse the edits of a config that is valid, and Written is when it last changed.
	Guesses []mend.Guess
	Written time.Time
	// Carried is the snapshot's config with the user's later choices, if that version refuses the present one.
	Carried mend.Mend
}

// mendConfig leaves a config alone under a Gateway that serves, as its author may not have finished.
func mendConfig(s Situation) []Plan {
	if len(s.Config.Mend.Drafts) == 0 || (s.Serves && !s.ByHand) {
		return nil
	}
	return []Plan{{What: "mend " + s.Config.Mend.String(), Evidence: "the config is invalid", Rewrite: s.Config.Mend}}
}

func (s Situation) configFails() bool { return s.Config.Fault != "" }

// configMayFail is false of the snapshot's own config, which passed the checks on this very build.
func (s Situation) configMayFail() bool {
	return s.Diff.OtherBuild || s.Diff.Snapshot.ID == "" || len(s.Diff.Config()) > 0
}
