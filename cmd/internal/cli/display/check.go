package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// NewChecks prints a line for each check that says something other than those already printed.
// Its columns are fixed, so that the lines of two calls align.
func (s *Screen) NewChecks(checks, printed []check.Check) {
	for _, c := range checks {
		isRepeat := func(old check.Check) bool { return old.Name == c.Name && old.Status == c.Status }
		if !slices.ContainsFunc(printed, isRepeat) {
			padding := strings.Repeat(" ", max(0, len(check.Skipped)-len(c.Status)))
			s.print(fmt.Sprintf("%-8s  %s%s  %s\n", c.Name, s.paint(string(c.Status)), padding, oneLine(c.Detail)))
		}
	}
}

// Verdict follows the checks with the cause of what fails, or else with how they ended.
func (s *Screen) Verdict(r check.Report, d *cause.Diagnosis, quickOnly bool, at openclaw.Address) {
	s.Say("")
	switch {
	case d != nil:
		s.Diagnosis(*d)
	case r.Status() != check.Pass:
		s.Say("Not all could be measured: %s.", oneLine(r.With(check.Unknown)[0].Detail))
	case r.Stopped:
		s.Say("The Gateway was stopped on purpose. To start it: %s", at.OpenClaw("gateway", "start"))
	case quickOnly:
		s.Say("The quick checks pass. They do not show that the CLI loads, or that it accepts the config. For that: %s", at.Command("check"))
	default:
		s.Say("All is well.")
	}
}
