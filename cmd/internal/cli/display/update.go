package display

import (
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
	"github.com/clawtriage/clawtriage/redact"
)

const maxUpdateError = 600

// An Update is how a run of the update command ended. Its outcome is a step while it is unfinished.
type Update struct {
	Outcome  update.State `json:"outcome"`
	From     string       `json:"from"`
	To       string       `json:"to"`
	Direct   bool         `json:"direct"`
	Reason   string       `json:"reason"`
	Cause    cause.ID     `json:"cause"`
	Summary  string       `json:"summary"` // of the cause
	Error    string       `json:"error"`   // in the words of whatever failed
	Incident incident.ID  `json:"incident"`
	Snapshot snapshot.ID  `json:"snapshot"`
	Advice   []string     `json:"advice"`
	Started  time.Time    `json:"started"`
	Ended    time.Time    `json:"ended,omitzero"`
}

// DescribeUpdate leaves out what only the next step needs.
func DescribeUpdate(u update.Update) Update {
	shown := Update{
		Outcome: u.State, From: u.From, To: u.To, Direct: u.Direct, Reason: u.Reason, Error: u.Fault,
		Incident: u.Incident, Snapshot: u.Snapshot, Advice: List(u.Advice), Started: u.Started, Ended: u.Ended,
	}
	if u.Diagnosis != nil {
		shown.Cause, shown.Summary = u.Diagnosis.Cause, u.Diagnosis.Summary
	}
	return shown
}

// UpdateQuestion asks for consent to an update, and to going back from it.
func UpdateQuestion(u update.Update) string {
	gateway := "The Gateway will restart."
	if !u.Running {
		gateway = "The Gateway is stopped, and stays so."
	}
	return fmt.Sprintf("%s If %s does not work, %s comes back, with the state if that was migrated.\nUpdate from %[3]s to %[2]s?",
		gateway, u.To, u.From)
}

// Update prints an outcome.
func (s *Screen) Update(u Update) {
	s.Say("%s: %s", u.Outcome, u.Reason)
	var f Fields
	if u.Cause != "" && u.Summary != u.Reason {
		f.Add("Cause", fmt.Sprintf("%s: %s", u.Cause, u.Summary))
	} else {
		f.Add("Cause", string(u.Cause))
	}
	f.Add("Error", redact.Clip(u.Error, maxUpdateError))
	f.Add("Note", u.Advice...)
	if u.Incident != "" {
		f.Add("Details", "clawtriage show "+string(u.Incident))
	}
	s.write(s.out, s.table("  ", f))
}
