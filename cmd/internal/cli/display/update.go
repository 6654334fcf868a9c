package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
	"github.com/clawtriage/clawtriage/redact"
)

const maxUpdateError = 600

// An Update is how a run of the update command ended. Its outcome is a step while it is unfinished.
type Update struct {
	Outcome  update.State  `json:"outcome"`
	From     string        `json:"from"`
	To       string        `json:"to"`
	Direct   bool          `json:"direct"`
	Reason   string        `json:"reason"`
	Cause    cause.ID      `json:"cause"`
	Summary  string        `json:"summary"` // of the cause
	Error    string        `json:"error"`   // in the words of whatever failed
	Incident incident.ID   `json:"incident"`
	Snapshot snapshot.ID   `json:"snapshot"`
	Advice   []string      `json:"advice"`
	Trial    trial.Verdict `json:"trial"`   // "" if it came to none
	Changes  []string      `json:"changes"` // that the trial saw
	DownSec  float64       `json:"downSec"`
	Started  time.Time     `json:"started"`
	Ended    time.Time     `json:"ended,omitzero"`
}

// DescribeUpdate leaves out what only the next step needs.
func DescribeUpdate(u update.Update) Update {
	shown := Update{
		Outcome: u.State, From: u.From, To: u.To, Direct: u.Direct, Reason: u.Reason, Error: u.Fault,
		Incident: u.Incident, Snapshot: u.Snapshot, Advice: List(u.Advice), Started: u.Started, Ended: u.Ended,
		Trial: u.Trial.Verdict, Changes: List(u.Trial.Changes), DownSec: u.Downtime().Round(100 * time.Millisecond).Seconds(),
	}
	if u.Diagnosis != nil {
		shown.Cause, shown.Summary = u.Diagnosis.Cause, u.Diagnosis.Summary
	}
	return shown
}

// UpdateQuestion asks for consent to an update, and to going back from it.
func UpdateQuestion(u update.Update) string {
	gateway := "If it passes, the Gateway restarts."
	if !u.Running {
		gateway = "The Gateway is stopped, and stays so."
	}
	return fmt.Sprintf("%[2]s is tried on a copy first. %[1]s If it then fails, %[3]s comes back, with the state if that was migrated.\n"+
		"Update from %[3]s to %[4]s?", gateway, u.To, u.From, cmp.Or(u.Then, u.To))
}

// Update prints an outcome. log is where the programs' output is.
func (s *Screen) Update(u Update, log string) {
	s.Say("%s: %s", u.Outcome, u.Reason)
	var f Fields
	if u.Cause != "" && u.Summary != u.Reason {
		f.Add("Cause", fmt.Sprintf("%s: %s", u.Cause, u.Summary))
	} else {
		f.Add("Cause", string(u.Cause))
	}
	f.Add("Error", redact.Clip(u.Error, maxUpdateError))
	if u.Outcome == update.Ready && u.Trial == trial.Passed {
		f.Add("Changes", append([]string{"the package: " + u.From + " to " + u.To}, u.Changes...)...)
	}
	f.Add("Note", u.Advice...)
	if u.Trial != "" && !u.Outcome.Succeeded() {
		f.Add("Log", log)
	}
	f.Add("Details", prefixed("clawtriage show ", string(u.Incident)))
	if u.DownSec > 0 {
		f.Add("Downtime", fmt.Sprintf("%.0f s", u.DownSec))
	}
	s.print(s.table("  ", f))
}
