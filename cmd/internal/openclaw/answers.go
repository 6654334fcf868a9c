package openclaw

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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
	rank := map[Severity]int{SeverityError: -2, SeverityWarning: -1}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return rank[a.Severity] - rank[b.Severity] })
	return report.Findings, true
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

// GatewayStatus calls the Gateway. The command exits 0 whether it is up or down.
func (c CLI) GatewayStatus(ctx context.Context, limit time.Duration) (RPCStatus, error) {
	var answer struct{ RPC *RPCStatus }
	if err := c.ask(ctx, limit, &answer, func() bool { return answer.RPC != nil }, "gateway", "status", "--json"); err != nil {
		return RPCStatus{}, err
	}
	return *answer.RPC, nil
}

type pluginState struct {
	ID, Error  string
	Diagnostic struct{ Detail string } // why it is unavailable
}

// PluginFaults lists the plugins that fail to load, as the Gateway sees them if it is up.
func (c CLI) PluginFaults(ctx context.Context, limit time.Duration, gatewayUp bool) ([]string, error) {
	var failing []pluginState
	var err error
	if gatewayUp {
		var health struct {
			OK      bool
			Plugins struct{ Errors, Unavailable []pluginState }
		}
		// Left to itself, health waits a minute for a Gateway that went down.
		timeout := strconv.FormatInt((limit / 4).Milliseconds(), 10)
		err = c.ask(ctx, limit, &health, func() bool { return health.OK }, "health", "--json", "--timeout", timeout)
		failing = append(health.Plugins.Errors, health.Plugins.Unavailable...)
	} else {
		// plugins list runs no plugin code, and calls one that throws "loaded".
		var report struct {
			PluginErrors []pluginState
			Diagnostics  []struct{ Level, PluginID, Message string }
		}
		err = c.ask(ctx, limit, &report, func() bool { return report.PluginErrors != nil }, "plugins", "doctor", "--json")
		failing = report.PluginErrors
		for _, d := range report.Diagnostics {
			if d.Level == "error" && !slices.ContainsFunc(failing, func(p pluginState) bool { return p.ID == d.PluginID }) {
				failing = append(failing, pluginState{ID: d.PluginID, Error: d.Message})
			}
		}
	}
	var faults []string
	for _, p := range failing {
		faults = append(faults, cmp.Or(p.ID, "a plugin")+": "+cmp.Or(p.Error, p.Diagnostic.Detail, "unavailable"))
	}
	return faults, err
}

// ask runs a command and decodes its JSON into answer, which complete then vouches for.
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
