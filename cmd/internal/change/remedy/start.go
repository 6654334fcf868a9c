package remedy

import "github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"

// Restart stops the Gateway if it runs, and starts it.
var Restart = Plan{What: "restart the Gateway", Evidence: "it is down"}

// start comes unless the evidence shows that it would fail, since each failed start counts
// towards the crash-loop breaker that holds the channels back.
func start(s Situation) []Plan {
	edited := len(s.Diff.Config()) > 0
	configSuspected := edited && (s.ConfigUnreadable || (s.Report.Quick && s.Cause == cause.InvalidConfig))
	mayHelp := s.cliLoads() && s.stateReads() && !s.configFails() && !configSuspected && len(s.Crash.Plugins) == 0
	if !s.Report.IsDown() || !s.MayStart || !mayHelp {
		return nil
	}
	return []Plan{Restart}
}

// startWhatWeStopped lets the service manager go on trying, as it did before we came.
func startWhatWeStopped(s Situation) []Plan {
	if !s.LeftStopped || !s.MayStart {
		return nil
	}
	return []Plan{Restart}
}
