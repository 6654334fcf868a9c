package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// maxListed is how many steps, plugin failures and plugin warnings are shown.
const maxListed = 3

// diagnosisLines redacts the next steps, which hold real paths for the owner to paste.
func diagnosisLines(in *openclaw.Installation, d cause.Diagnosis) []line {
	var lines []line
	for _, evidence := range d.Evidence {
		lines = append(lines, line{"Evidence", evidence})
	}
	for _, next := range d.Next {
		lines = append(lines, line{"Advice to the owner", in.Redact(next)})
	}
	return lines
}

func checkLines(r check.Report) []line {
	var lines []line
	for _, c := range r.Checks {
		lines = append(lines, line{fmt.Sprintf("%s (%s)", c.Name, c.Status), c.Detail})
	}
	for _, fact := range r.Host.Lines() {
		if fact.Problem {
			lines = append(lines, line{"host", fact.Label + ": " + fact.Text})
		}
	}
	return lines
}

func recordLines(f openclaw.Failure) []line {
	r := f.Result
	lines := []line{{"Error", cmp.Or(f.Error, r.Reason)}}
	if f.Kind == openclaw.UpdateFailure {
		lines = append(lines,
			line{"Outcome", r.Status + " " + r.Reason},
			line{"Install method", r.Mode},
			line{"Run", r.RunID},
			line{"Version before", r.Before.String()},
			line{"Version after", r.After.String()},
			line{"Recovery", recovery(r.Recovery)})
	}
	for _, step := range last(f.FailedSteps(), maxListed) {
		var facts []string
		for _, fact := range step.FailureFacts {
			if strings.Contains(step.StderrTail, fact.Message) {
				fact.Message = ""
			}
			text := flatten(strings.Join([]string{fact.Code, fact.PluginID, fact.AffectedKey, fact.Message}, " "))
			if text != "" && !slices.Contains(facts, text) {
				facts = append(facts, text)
			}
		}
		lines = append(lines,
			line{"Failed step", step.Name + " (" + step.Ending() + ")"},
			line{"  stderr", step.StderrTail},
			line{"  stdout", step.StdoutTail},
			line{"  facts", strings.Join(facts, "; ")})
	}

	plugins := r.PostUpdate.Plugins
	lines = append(lines, line{"Plugin phase", plugins.Status + " " + plugins.Reason})
	failures := plugins.Failures()
	for _, failure := range failures[:min(len(failures), maxListed)] {
		lines = append(lines, line{"Plugin failure", failure})
	}
	if more := len(failures) - maxListed; more > 0 {
		lines = append(lines, line{"Further plugin failures", fmt.Sprint(more)})
	}
	warnings := last(plugins.Warnings, maxListed)
	for i, warning := range warnings {
		label := "Warning"
		if i == len(warnings)-1 {
			label = "Final warning"
		}
		lines = append(lines, line{label, warning.String()})
	}
	return lines
}

func recovery(r *openclaw.Recovery) string {
	if r == nil {
		return "unknown"
	}
	verdict := func(v *bool) string {
		switch {
		case v == nil:
			return "unknown"
		case *v:
			return "yes"
		}
		return "no"
	}
	return fmt.Sprintf("restart safe: %s; rollback verified: %s; service: %s; version: %s; reason: %s",
		verdict(r.ServiceRestartSafe), verdict(r.PackageRollbackVerified),
		cmp.Or(r.Service, "unknown"), cmp.Or(r.Version, "unknown"), cmp.Or(r.Reason, "none given"))
}

func last[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
