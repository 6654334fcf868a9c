package display

import (
	"cmp"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/redact"
)

// A Detail is the whole of an incident, as JSON shows it.
type Detail struct {
	Summary
	Diagnosis  cause.Diagnosis    `json:"diagnosis"`
	Failure    openclaw.Failure   `json:"failure"`
	Sources    []incident.Source  `json:"sources"`
	Report     *check.Report      `json:"report"`
	AttemptLog []incident.Attempt `json:"attemptLog"`
	Timeline   []incident.Entry   `json:"timeline"`
}

// Describe is the incident for JSON.
func Describe(inc incident.Incident) Detail {
	d := Detail{
		Summary: Summarize(inc)[0], Diagnosis: inc.Diagnosis, Failure: inc.Failure, Sources: List(inc.Sources),
		Report: inc.Report, AttemptLog: List(inc.Attempts), Timeline: List(inc.History),
	}
	d.Diagnosis.Evidence, d.Diagnosis.Next = List(d.Diagnosis.Evidence), List(d.Diagnosis.Next)
	return d
}

type section struct {
	heading string
	rows    [][]string
}

// Incident prints all that is known of an incident.
func (s *Screen) Incident(inc incident.Incident) {
	s.Say("Incident %s: %s", inc.ID, headline(inc))
	var handoff Fields
	handoff.Add("Prompt", inc.PromptPath)
	if inc.State.Open() {
		handoff.Add("Run one of", inc.Commands...)
	}
	s.sections(append(sections(inc), section{"Handoff", handoff}))
}

func (s *Screen) sections(parts []section) {
	for _, part := range parts {
		if len(part.rows) > 0 {
			s.Say("")
			s.Section(part.heading, part.rows)
		}
	}
}

// Markdown prints the incident for a bug report. clean redacts the local paths that Incident shows verbatim.
func (s *Screen) Markdown(inc incident.Incident, clean func(string) string) {
	inc = inc.Public()
	inc.Failure.Rewrite(clean) // before it is clipped, as clean may know a secret that was not known then
	s.Say("## Incident %s: %s", inc.ID, clean(headline(inc)))
	for _, part := range sections(inc) {
		for _, row := range part.rows {
			for i := range row {
				row[i] = clean(row[i])
			}
		}
		// An indented block has no closing mark for its text to imitate.
		if len(part.rows) > 0 {
			s.print("\n### " + part.heading + "\n\n" + (&Screen{}).table("    ", part.rows))
		}
	}
}

func sections(inc incident.Incident) []section {
	var parts []section
	if inc.Diagnosis.Cause != "" {
		parts = append(parts, section{"Diagnosis", diagnosisFields(inc.Diagnosis)})
	}
	var state Fields
	state.Add("State", string(inc.State))
	state.Add("Reason", inc.Reason)
	state.Add("Now", inc.HealthSummary())
	state.Add("Installation", inc.Installation)
	parts = append(parts, section{"State", state}, section{"Failure", failureFields(inc)})
	if r := inc.Report; r != nil {
		parts = append(parts, reportSections(*r)...)
	}
	for i, attempt := range inc.Attempts {
		parts = append(parts, section{fmt.Sprintf("Attempt %d", i+1), attemptFields(attempt)})
	}
	var timeline [][]string
	for _, entry := range inc.History {
		timeline = append(timeline, []string{Time(entry.Time), string(entry.State), entry.Text})
	}
	return append(parts, section{"Timeline", timeline})
}

func failureFields(inc incident.Incident) Fields {
	const maxText = 600
	r := inc.Failure.Result
	var f Fields
	f.Add("When", Time(inc.Time))
	f.Add("Error", redact.Clip(inc.Failure.Error, maxText))
	f.Add("Reason code", r.Reason)
	f.Add("Run", r.RunID)
	f.Add("Install method", r.Mode)
	f.Add("From version", inc.Baseline)
	f.Add("To version", inc.Target)
	for _, step := range inc.Failure.FailedSteps() {
		f.Add("Failed step", step.Name+" ("+step.Ending()+")", redact.Clip(cmp.Or(step.StderrTail, step.StdoutTail), maxText))
	}
	var sources []string
	for _, source := range inc.Sources {
		sources = append(sources, string(source.Kind)+" "+source.Name)
	}
	f.Add("Seen in", sources...)
	return f
}

func reportSections(r check.Report) []section {
	var checks, findings, facts [][]string
	for _, c := range r.Checks {
		checks = append(checks, []string{string(c.Name), string(c.Status), c.Detail})
	}
	for _, finding := range r.Findings {
		findings = append(findings, []string{string(finding.Severity), finding.String()})
	}
	for _, line := range r.Host.Lines() {
		verdict := ""
		if line.Problem {
			verdict = "problem"
		}
		facts = append(facts, []string{line.Label, verdict, line.Text})
	}
	return []section{{"Checks at " + Time(r.Time), checks}, {"Doctor", findings}, {"Host", facts}}
}

func failing(inc incident.Incident) []string {
	var lines []string
	for _, c := range inc.Report.With(check.Fail) {
		lines = append(lines, string(c.Name)+": "+c.Detail)
	}
	return lines
}

func attemptFields(a incident.Attempt) Fields {
	var f Fields
	f.Add("Started", Time(a.Started))
	f.Add("Claim", string(a.Claim))
	for _, remedy := range a.Remedies {
		f.Add("Remedy", remedy.Command, remedy.Fault)
	}
	for _, restore := range a.Restores {
		f.Add("Restore", restore.Summary)
	}
	f.Add("Note", a.Advice...)
	if a.Agent != "" {
		f.Add("Agent", a.Agent.Title())
	}
	turns, label := a.Turn.Turns(), "Turn"
	for _, turn := range turns {
		f.Add(label, append([]string{string(turn.Outcome)}, turn.Evidence...)...)
		f.Add("Reply", lines(turn.Reply)...)
		label = "Post-mortem"
	}
	if len(turns) > 0 {
		total := agent.Total(turns)
		f.Add("Cost", fmt.Sprintf("%s for %d tokens", agent.FormatCost(total.CostUSD), total.Tokens()))
	}
	f.Add("Config copy", a.ConfigCopy)
	f.Add("Config keys", a.ConfigChanges...)
	f.Add("Config diff", lines(a.ConfigDiff)...)
	return f
}
