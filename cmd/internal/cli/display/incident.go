package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/redact"
)

// A Summary is an incident as JSON lists it.
type Summary struct {
	ID           incident.ID         `json:"id"`
	Installation string              `json:"installation"`
	State        incident.State      `json:"state"`
	Reason       string              `json:"reason"`
	Cause        cause.ID            `json:"cause"`
	RunID        string              `json:"runId"`
	Copies       int                 `json:"copies"`
	Attempts     int                 `json:"attempts"`
	PromptPath   string              `json:"promptPath"`
	Commands     []string            `json:"commands"`
	Time         time.Time           `json:"time"`
	Health       string              `json:"health,omitempty"`
	Update       incident.Completion `json:"update,omitempty"`
	// Turns says how each turn of the last attempt ended.
	Turns []agent.Outcome `json:"turns,omitempty"`
	// Restores and Advice are those of the last attempt.
	Restores []incident.Restore `json:"restores,omitempty"`
	Advice   []string           `json:"advice,omitempty"`
	NextStep string             `json:"nextStep,omitempty"`
}

func outcomes(inc incident.Incident) (all []agent.Outcome) {
	if last := inc.LastAttempt(); last != nil {
		for _, turn := range last.Turn.Turns() {
			all = append(all, turn.Outcome)
		}
	}
	return all
}

// Summarize lists incidents for JSON.
func Summarize(incidents ...incident.Incident) []Summary {
	list := []Summary{}
	for _, inc := range incidents {
		s := Summary{
			ID: inc.ID, Installation: inc.Installation, State: inc.State, Reason: inc.Reason, Cause: inc.Diagnosis.Cause,
			RunID: inc.Failure.Result.RunID, Copies: inc.Copies(), Attempts: len(inc.Attempts),
			PromptPath: inc.PromptPath, Commands: List(inc.Commands), Time: inc.Time, Update: inc.Update, Turns: outcomes(inc),
		}
		if last := inc.LastAttempt(); last != nil {
			s.Restores = last.Restores
		}
		s.Advice, s.NextStep = inc.Advice(), inc.NextStep
		if inc.Report != nil {
			s.Health = inc.Report.Health()
		}
		list = append(list, s)
	}
	return list
}

// Incidents prints one line for each incident.
func (s *Screen) Incidents(incidents []incident.Incident) {
	rows := [][]string{{"ID", "WHEN", "STATE", "CAUSE", "ATTEMPTS", "REASON"}}
	for _, inc := range incidents {
		attempts := fmt.Sprint(len(inc.Attempts))
		if turns := outcomes(inc); len(turns) > 0 { // the reason is clipped, and may lose them
			attempts += " (" + join(turns, ", ") + ")"
		}
		rows = append(rows, []string{
			string(inc.ID), Time(inc.Time), string(inc.State), cmp.Or(string(inc.Diagnosis.Cause), "-"),
			attempts, redact.Clip(inc.Reason, 120),
		})
	}
	s.Table(rows)
}

// Diagnosis prints a cause with its evidence and next steps.
func (s *Screen) Diagnosis(d cause.Diagnosis) { s.Table(diagnosisFields(d)) }

var whoTexts = map[cause.Who]string{
	cause.Agent:  "agent: safe to repair unattended",
	cause.Person: "person: it needs privilege, consent or a choice about data",
	cause.Mixed:  "mixed: some steps are safe, and some need a person",
}

func diagnosisFields(d cause.Diagnosis) Fields {
	var f Fields
	f.Add("Cause", string(d.Cause)+": "+d.Summary)
	f.Add("Evidence", d.Evidence...)
	f.Add("Who", whoTexts[d.Who])
	f.Add("Next", d.Next...)
	return f
}

// headline says what went wrong.
func headline(inc incident.Incident) string {
	switch {
	case inc.State == incident.Rejected:
		return "a file is not a failure record"
	case inc.Failure.Kind == openclaw.CrashLoop:
		return "the Gateway keeps failing to start"
	case inc.Failure.Kind == openclaw.Outage:
		return "OpenClaw is down"
	case inc.Failure.Kind == openclaw.Degraded:
		return "the Gateway is degraded"
	case inc.Failure.Kind == openclaw.Unanswered:
		return "the Gateway is ready, and does not answer"
	case inc.Target != "":
		return "the update to " + inc.Target + " failed"
	}
	return "an update failed"
}

func (s *Screen) diagnosed(title string, item event.Item) {
	d := item.Incident.Diagnosis
	if item.Repairing {
		d.Evidence, d.Who, d.Next = d.Evidence[:min(len(d.Evidence), 2)], "", nil
	}
	s.Section(fmt.Sprintf("Incident %s: %s", item.Incident.ID, title), diagnosisFields(d))
}

// Changed prints where an incident now stands, and what is left to the user.
func (s *Screen) Changed(inc incident.Incident) {
	var f Fields
	handedOver := inc.State == incident.HandedOff || inc.State == incident.Unrepaired
	if standing := inc.HealthSummary(); handedOver && inc.Report != nil {
		untold := slices.DeleteFunc(failing(inc), func(line string) bool {
			_, detail, _ := strings.Cut(line, ": ")
			return strings.Contains(inc.Reason, detail)
		})
		if !strings.Contains(inc.Reason, standing) && (len(untold) > 0 || len(failing(inc)) == 0) {
			f.Add("Now", standing)
		}
		f.Add("Failing", untold...)
	}
	repairEnded := inc.State == incident.Repaired || inc.State == incident.Unrepaired
	if last := inc.LastAttempt(); repairEnded && last != nil && last.ConfigDiff != "" && (last.Agent != "" || len(last.Advice) == 0) {
		f.Add("Config", "changed; see how with: clawtriage show "+string(inc.ID), "the earlier one is "+last.ConfigCopy)
	}
	if down := inc.Downtime(); down > 0 {
		f.Add("Down for", down.String())
	}
	f.Add("Note", inc.Advice()...)
	if inc.State == incident.Unrepaired && inc.NextStep == "" {
		f.Add("Next", inc.NextSteps()...)
	}
	if handedOver {
		f.Add("Prompt", inc.PromptPath)
		f.Add("Details", "clawtriage show "+string(inc.ID))
	}
	s.print(fmt.Sprintf("Incident %s is %s: %s\n", inc.ID, s.paint(string(inc.State)), oneLine(inc.Reason)) + s.table("  ", f))
}
