package openclaw

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// ConfigValidation is the id of lint's check of the config against the schema.
const ConfigValidation = "core/doctor/final-config-validation"

// ConfigFindings reads the output of config validate --json. ok is false if it did not run.
func (o Output) ConfigFindings() (findings []Finding, ok bool) {
	var report struct {
		Valid  *bool
		Error  any // a text, or in later releases an object
		Issues []struct{ Path, Message string }
	}
	if !o.Decode(&report) || report.Valid == nil {
		return nil, false
	}
	for _, issue := range report.Issues {
		findings = append(findings, Finding{CheckID: ConfigValidation, Severity: SeverityError, Path: issue.Path, Message: issue.Message})
	}
	if said := fmt.Sprint(report.Error); !*report.Valid && len(findings) == 0 && said != "file not found" {
		findings = []Finding{{CheckID: ConfigValidation, Severity: SeverityError, Message: "the config is not valid: " + said}}
	}
	return findings, true
}

// Validate has OpenClaw judge a config that parses. It is given one flat copy, so that it writes nothing
// beside the real files. The findings are not yet redacted.
func (c CLI) Validate(ctx context.Context, config *Config, limit time.Duration) ([]Finding, error) {
	dir, err := os.MkdirTemp("", "clawtriage-config-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "openclaw.json")
	text, err := json.Marshal(config.tree)
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		return nil, err
	}
	c.In = c.In.WithDrafts(nil).WithConfig(path)
	out, err := c.Run(ctx, limit, "config", "validate", "--json")
	findings, ran := out.ConfigFindings()
	if err == nil && !ran {
		err = fmt.Errorf("openclaw config validate gave no report: %s", out.Complaint())
	}
	return findings, err
}
