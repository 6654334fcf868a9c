package display

func inForeground() bool { return true }
