package openclaw

import "github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"

// This file has what older releases lack. Where it can, it goes by their answer and not by their version.

var unknownOption = lazyregexp.MustCompile(`unknown option '--|does not recognize option "--`)

// LacksOption reports a complaint, or an error that quotes one, that this release has no such flag.
func LacksOption(complaint string) bool { return unknownOption.MatchString(complaint) }

func isBefore(version, first string) bool {
	order, ok := CompareVersions(version, first)
	return ok && order < 0
}

// HidesVersion reports a release whose Gateway may not say which version it is.
func HidesVersion(version string) bool { return isBefore(version, "2026.8.0") }

// LacksUpdateRepair reports a release that may have only Doctor for that.
func LacksUpdateRepair(version string) bool { return isBefore(version, "2026.7.0") }

// ConfigFindings reads the output of config validate --json, which stands in for Doctor's lint. ok is false if it did not run.
func (o Output) ConfigFindings() (findings []Finding, ok bool) {
	var report struct {
		Valid  *bool
		Error  string
		Issues []struct{ Path, Message string }
	}
	if !o.Decode(&report) || report.Valid == nil {
		return nil, false
	}
	const checkID = "core/doctor/final-config-validation" // lint's name for the same check
	for _, issue := range report.Issues {
		findings = append(findings, Finding{CheckID: checkID, Severity: SeverityError, Path: issue.Path, Message: issue.Message})
	}
	if !*report.Valid && len(findings) == 0 && report.Error != "file not found" {
		findings = []Finding{{CheckID: checkID, Severity: SeverityError, Message: "the config is not valid: " + report.Error}}
	}
	return findings, true
}
