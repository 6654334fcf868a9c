package display

import (
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/triage"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// TriageJSON has the fields of openclaw triage --json, and then our own.
type TriageJSON struct {
	PromptPath        *string                   `json:"promptPath"`
	BundlePath        *string                   `json:"bundlePath"`
	BundleError       *string                   `json:"bundleError"`
	Findings          map[openclaw.Severity]int `json:"findings"`
	DetectedAgents    []agent.Name              `json:"detectedAgents"`
	SuggestedCommands []string                  `json:"suggestedCommands"`
	Diagnosis         *cause.Diagnosis          `json:"diagnosis"`
	FailurePath       *string                   `json:"failurePath"`
	Checks            []check.Check             `json:"checks"`
}

// DescribeTriage is a collected case for JSON.
func DescribeTriage(c *triage.Case, detected []agent.Name, commands []string) TriageJSON {
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	findings := map[openclaw.Severity]int{}
	for _, severity := range []openclaw.Severity{openclaw.SeverityError, openclaw.SeverityWarning, openclaw.SeverityInfo} {
		findings[severity] = c.Report.Count(severity)
	}
	return TriageJSON{
		PromptPath: orNull(c.PromptPath), BundlePath: orNull(c.BundlePath), BundleError: orNull(c.BundleError),
		Findings: findings, DetectedAgents: List(detected), SuggestedCommands: List(commands),
		Diagnosis: c.Diagnosis, FailurePath: orNull(c.FailurePath), Checks: List(c.Report.Checks),
	}
}

// Triage prints the diagnosis, the checks, the files and the commands.
func (s *Screen) Triage(c *triage.Case, commands []string) {
	var parts []section
	if c.Diagnosis != nil {
		parts = append(parts, section{"Diagnosis", diagnosisFields(*c.Diagnosis)})
	}
	var files, choices Fields
	files.Add("Prompt", c.PromptPath)
	files.Add("Failure", c.FailurePath)
	files.Add("Zip", c.BundlePath)
	files.Add("No zip", c.BundleError)
	for _, command := range commands {
		choices = append(choices, []string{command})
	}
	s.Say("OpenClaw: %s", c.Report.Summary())
	parts = append(parts, reportSections(*c.Report)...)
	s.sections(append(parts, section{"Saved", files}, section{"To hand it to an agent, run one of", choices}))
}
