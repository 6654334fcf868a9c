package prompt

func inForeground() bool { return true }
