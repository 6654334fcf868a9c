package cause

import "github.com/clawtriage/clawtriage/cmd/internal/openclaw"

type row struct {
	id       ID
	remedies []Remedy
}

var table = []row{{id: Unknown}}

// Diagnose names the cause of f, which must already be redacted.
func Diagnose(f openclaw.Failure, in Install) Diagnosis {
	return Diagnosis{Cause: Unknown, Summary: "The record does not say why.", Evidence: []string{}, Next: []string{}, Who: Agent}
}
