package remedy

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// maxStateAge is the oldest state that goes back unattended.
const maxStateAge = 48 * time.Hour

// An Objection says why stored data may not go back unattended.
type Objection string

// The objections.
const (
	StateNotKept      Objection = "there is no snapshot of it"
	StateNeedsConsent Objection = "restore.state is off"
	StateTooOld       Objection = "the snapshot is over two days old"
	StateWasUsed      Objection = "a newer version has been serving since the snapshot"
)

// WhyStateStays returns "" if stored data may go back.
func (s Situation) WhyStateStays() Objection {
	switch {
	case s.Diff.Snapshot.ID == "":
		return StateNotKept
	case !s.allows(State):
		return StateNeedsConsent
	case s.Now.Sub(s.Diff.Snapshot.Taken).Abs() >= maxStateAge:
		return StateTooOld
	case s.NewerServed:
		return StateWasUsed
	}
	return ""
}

// NeedsState reports that the snapshot could help only by setting stored data aside.
func (s Situation) NeedsState() bool {
	d := s.Diff
	codeCanFollow := !d.OtherBuild || len(d.Version()) > 0
	return s.Report.IsBroken() && (len(d.BrokenDatabases()) > 0 || (len(d.UnreadableState()) > 0 && codeCanFollow))
}

// LacksSoundDatabase reports a damaged database of which there is no copy. Nothing may touch it.
func (s Situation) LacksSoundDatabase() bool {
	return s.Cause == cause.DatabaseCorrupt && s.Report.IsBroken() && s.Diff.Snapshot.ID == ""
}

func (s Situation) stateMayGoBack() bool {
	return s.NeedsState() && s.WhyStateStays() == "" && s.HostFault() == ""
}

func putBackDatabases(s Situation) []Plan {
	if !s.stateMayGoBack() || len(s.Diff.BrokenDatabases()) == 0 {
		return nil
	}
	plan := Plan{What: "put back damaged databases", Evidence: "they are missing or damaged"}
	return s.putBack(plan, s.Diff.BrokenDatabases(), s.Diff.PackageDamage())
}

func goBackWithState(s Situation) []Plan {
	if !s.stateMayGoBack() || len(s.Diff.UnreadableState()) == 0 {
		return nil
	}
	return s.goBack()
}
