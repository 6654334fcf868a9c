package check

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

func TestAdviceNamesTheKeyThatDoctorRefuses(t *testing.T) {
	for key, finding := range map[string]openclaw.Finding{
		"logging.levle": {Path: "logging", Message: `Unrecognized key: "levle"`},
		"loging":        {Message: `Unrecognized key: "loging"`},
		"gateway.port":  {Path: "gateway.port", Message: "Invalid input: expected number, received string"},
	} {
		finding.CheckID, finding.Severity = openclaw.ConfigValidation, openclaw.SeverityError
		report := Report{Checks: []Check{{Name: Doctor, Status: Fail}}, Findings: []openclaw.Finding{finding}}
		next := strings.Join(cause.Diagnose(report.Failure(), cause.Install{}).Next, "\n")
		if !strings.Contains(next, "correct "+key+" in") {
			t.Errorf("%s is not named in:\n%s", key, next)
		}
	}
}
