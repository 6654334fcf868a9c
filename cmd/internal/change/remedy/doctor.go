package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// Doctor has OpenClaw mend its config, and migrate its state.
func Doctor(evidence string) Plan {
	return run(evidence, "openclaw", "doctor", "--fix", "--non-interactive")
}

// runDoctor is for what a change of version has outdated. Given a typo, Doctor would put a whole older config back.
func runDoctor(s Situation) []Plan {
	isTypo := s.configFails() && (!s.Config.Outdated || !s.Config.Parses || s.Config.Guarded != "" || len(s.Config.Mend.Drafts) > 0)
	// With copies to fall back on, Doctor does not get to rewrite a config that lints clean.
	mayTry := s.allows(Repair) && (!s.allows(Restore) || s.Report.Fails(check.Doctor))
	switch {
	case s.NoCommands, !s.cliLoads(), !s.stateReads(), isTypo:
	case s.allows(Restore) && s.Config.Outdated && (s.configFails() || s.Report.Fails(check.Doctor)):
		return []Plan{Doctor("the version has changed")}
	case s.Report.IsDown() && (s.Cause == cause.StateMigration || s.Crash.Cause == cause.StateMigration):
		return []Plan{Doctor("the state needs migrating")}
	case mayTry && s.isCausedBy(cause.InvalidConfig, cause.StateMigration, cause.MissingModule, cause.RestartUnhealthy):
		return []Plan{Doctor("it may mend the cause")}
	}
	return nil
}
