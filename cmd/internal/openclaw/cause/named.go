package cause

// Named is the diagnosis of an outage whose cause was measured, not read from text.
func Named(id ID, in Install, evidence ...string) Diagnosis {
	r := id.row()
	return Diagnosis{Cause: r.id, Summary: r.summary, Evidence: evidence, Next: in.advice().steps(r.next), Who: r.who}
}

// Reinstall is the next step that installs the same version again.
func (in Install) Reinstall() string { return in.advice().expand("reinstall") }

// advice keeps only the versions that are safe to put in a command.
func (in Install) advice() advice {
	in.Version, in.Target, in.Previous = firstVersion(in.Version), firstVersion(in.Target), firstVersion(in.Previous)
	return advice{Install: in}
}
