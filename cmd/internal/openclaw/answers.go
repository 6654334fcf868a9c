package openclaw

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Severity ranks a Doctor finding.
type Severity string

// Doctor's severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// A Finding is one result of Doctor's lint.
type Finding struct {
	CheckID  string   `json:"checkId"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Path     string   `json:"path,omitempty"`
	FixHint  string   `json:"fixHint,omitempty"`
}

// Findings reads the output of doctor --lint --json, worst first. ok is false if lint did not run.
func (o Output) Findings() (findings []Finding, ok bool) {
	var report struct{ Findings []Finding }
	if !o.Decode(&report) || report.Findings == nil {
		return nil, false
	}
	slices.SortStableFunc(report.Findings, Finding.Compare)
	return report.Findings, true
}

// Compare puts the worse finding first.
func (f Finding) Compare(other Finding) int {
	rank := map[Severity]int{SeverityError: -2, SeverityWarning: -1}
	return rank[f.Severity] - rank[other.Severity]
}

// String is the finding without its hint.
func (f Finding) String() string {
	if f.Path == "" {
		return f.Message
	}
	return f.Path + ": " + f.Message
}

// RPCStatus is the Gateway as the CLI reaches it.
type RPCStatus struct {
	OK     bool
	Error  string
	Server struct{ Version string }
}

type pluginState struct {
	ID, Error  string
	Diagnostic struct{ Detail string } // why it is unavailable
}

// PluginFaults lists the plugins that fail to load, for when the Gateway is down.
func (c CLI) PluginFaults(ctx context.Context, limit time.Duration) ([]string, error) {
	// plugins list runs no plugin code, and calls one that throws "loaded".
	var report struct {
		PluginErrors []pluginState
		Diagnostics  []struct{ Level, PluginID, Message string }
	}
	err := c.ask(ctx, limit, &report, func() bool { return report.PluginErrors != nil }, "plugins", "doctor", "--json")
	failing := report.PluginErrors
	for _, d := range report.Diagnostics {
		if d.Level == "error" && !slices.ContainsFunc(failing, func(p pluginState) bool { return p.ID == d.PluginID }) {
			failing = append(failing, pluginState{ID: d.PluginID, Error: d.Message})
		}
	}
	return describeFaults(failing), err
}

func describeFaults(failing []pluginState) (faults []string) {
	for _, p := range failing {
		faults = append(faults, cmp.Or(p.ID, "a plugin")+": "+cmp.Or(p.Error, p.Diagnostic.Detail, "unavailable"))
	}
	return faults
}

// ask runs a command and decodes its JSON into answer. complete then says whether answer holds a report.
func (c CLI) ask(ctx context.Context, limit time.Duration, answer any, complete func() bool, args ...string) error {
	command := "openclaw " + strings.Join(args[:slices.Index(args, "--json")], " ")
	out, err := c.Run(ctx, limit, args...)
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	if !out.Decode(answer) || !complete() {
		return fmt.Errorf("%s gave no report: %s", command, out.Complaint())
	}
	return nil
}
