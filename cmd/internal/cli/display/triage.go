package display

import (
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// A Triage is what the triage command found and saved.
type Triage struct {
	PromptPath, FailurePath, BundlePath, BundleError string
	Diagnosis                                        *cause.Diagnosis
	Report                                           check.Report
	Detected                                         []agent.Name
	Commands                                         []string
}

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

// JSON converts t.
func (t Triage) JSON() TriageJSON {
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	findings := map[openclaw.Severity]int{}
	for _, severity := range []openclaw.Severity{openclaw.SeverityError, openclaw.SeverityWarning, openclaw.SeverityInfo} {
		findings[severity] = t.Report.Count(severity)
	}
	return TriageJSON{
		PromptPath: orNull(t.PromptPath), BundlePath: orNull(t.BundlePath), BundleError: orNull(t.BundleError),
		Findings: findings, DetectedAgents: List(t.Detected), SuggestedCommands: List(t.Commands),
		Diagnosis: t.Diagnosis, FailurePath: orNull(t.FailurePath), Checks: List(t.Report.Checks),
	}
}

// Triage prints the diagnosis, the checks, the files and the commands.
func (s *Screen) Triage(t Triage) {
	var parts []section
	if t.Diagnosis != nil {
		parts = append(parts, section{"Diagnosis", diagnosisFields(*t.Diagnosis)})
	}
	var files, commands Fields
	files.Add("Prompt", t.PromptPath)
	files.Add("Failure", t.FailurePath)
	files.Add("Zip", t.BundlePath)
	files.Add("No zip", t.BundleError)
	for _, command := range t.Commands {
		commands = append(commands, []string{command})
	}
	s.Say("OpenClaw: %s", t.Report.Summary())
	parts = append(parts, reportSections(t.Report)...)
	s.sections(append(parts, section{"Saved", files}, section{"To hand it to an agent, run one of", commands}))
}
