package remedy

import "github.com/clawtriage/clawtriage/cmd/internal/snapshot"

// putBackFiles mends the snapshot's own build, and a service that is lost or stale.
func putBackFiles(s Situation) []Plan {
	if !s.Report.IsBroken() {
		return nil
	}
	code := s.Diff.PackageDamage()
	if s.Diff.Installed == "" && len(s.Diff.UnreadableState()) > 0 {
		code = nil // the package that is gone has migrated the state
	}
	plan := Plan{What: "put back damaged files and the service", Evidence: "they are missing or damaged"}
	return s.putBack(plan, code, s.serviceDamage())
}

func (s Situation) serviceDamage() []snapshot.Change {
	if !s.Report.IsDown() || s.ServiceRemoved {
		return nil
	}
	return s.Diff.ServiceDamage()
}
