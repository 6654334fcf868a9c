package remedy

// Restart stops the Gateway if it runs, and starts it.
var Restart = Plan{What: "restart the Gateway", Evidence: "it is down"}

// start comes unless the evidence shows that it would fail, since each failed start counts
// towards the crash-loop breaker that holds the channels back.
func start(s Situation) []Plan {
	mayHelp := s.cliLoads() && s.stateReads() && !s.configFails() && len(s.Crash.Plugins) == 0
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
