package openclaw

// Moved returns the state folder that the same selection leads to now, if that is another: a symlink was changed.
func (in *Installation) Moved() (stateDir string, moved bool) {
	now, err := Select(in.selector, in.Env)
	if err != nil {
		return "", false
	}
	return now.StateDir, now.StateDir != in.StateDir
}
