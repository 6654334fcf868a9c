package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// Doctor has OpenClaw mend its config, and migrate its state.
func Doctor(evidence string) Plan {
	return run(evidence, "openclaw", "doctor", "--fix", "--non-interactive")
}

func runDoctor(s Situation) []Plan {
	// With copies to fall back on, Doctor does not get to rewrite a config that lints clean.
	mayTry := s.allows(Repair) && (!s.allows(Restore) || s.Report.Fails(check.Doctor))
	switch {
	case s.NoCommands, !s.cliLoads(), !s.stateReads():
	case s.allows(Restore) && s.configFails():
		return []Plan{Doctor("its lint finds errors")}
	case s.Report.IsDown() && (s.Cause == cause.StateMigration || s.Crash.Cause == cause.StateMigration):
		return []Plan{Doctor("the state needs migrating")}
	case mayTry && s.isCausedBy(cause.InvalidConfig, cause.StateMigration, cause.MissingModule, cause.RestartUnhealthy):
		return []Plan{Doctor("it may mend the cause")}
	}
	return nil
}
