package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Status is a check's result.
type Status string

// The results of a check.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Unknown Status = "unknown" // it could not be measured
	Skipped Status = "skipped" // it does not apply
)

// A Name says what a check measures.
type Name string

// The checks.
const (
	CLI     Name = "cli"
	Doctor  Name = "doctor"
	Version Name = "version"
	Gateway Name = "gateway"
	RPC     Name = "rpc"
	Plugins Name = "plugins"
	Cause   Name = "cause"
	// Channels is made only on request, so that a degraded Gateway blocks no snapshot or update.
	Channels Name = "channels"
	Turns    Name = "turns" // likewise
	Command  Name = "command"
)

// A Check is one measurement.
type Check struct {
	Name   Name   `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// A Report is the installation as measured at one time. Its text is redacted.
type Report struct {
	Time        time.Time          `json:"time"`
	Checks      []Check            `json:"checks"`
	Version     string             `json:"version,omitempty"` // of the installed OpenClaw
	NodeVersion string             `json:"nodeVersion,omitempty"`
	Findings    []openclaw.Finding `json:"findings,omitempty"` // worst first
	Host        Host               `json:"host,omitzero"`
	Stopped     bool               `json:"stopped,omitempty"` // the Gateway was stopped on purpose, so it was not checked
	Quick       bool               `json:"quick,omitempty"`   // it was down, and the slow checks were left for later
}

// Status is Fail if any check fails, else Unknown if any is unknown, else Pass.
func (r Report) Status() Status {
	for _, status := range []Status{Fail, Unknown} {
		if len(r.With(status)) > 0 {
			return status
		}
	}
	return Pass
}

// With lists the checks that have a status.
func (r Report) With(status Status) []Check {
	return slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Status != status })
}

// Of returns one check. One that was not run is Skipped.
func (r Report) Of(name Name) Check {
	if i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return r.Checks[i]
	}
	return Check{Name: name, Status: Skipped}
}

// Set adds a check, in place of any of its name.
func (r *Report) Set(c Check) {
	r.Checks = append(slices.DeleteFunc(r.Checks, func(old Check) bool { return old.Name == c.Name }), c)
}

// Fails reports whether one check fails.
func (r Report) Fails(name Name) bool { return r.Of(name).Status == Fail }

// IsDown reports that the Gateway does not answer.
func (r Report) IsDown() bool { return r.Fails(Gateway) || r.Fails(RPC) }

// IsBroken reports a fault that keeps OpenClaw from working, as opposed to one that only a check minds.
func (r Report) IsBroken() bool { return r.IsDown() || r.Fails(CLI) }

// IsDegraded reports that nothing fails but a channel.
func (r Report) IsDegraded() bool { return r.Fails(Channels) && len(r.With(Fail)) == 1 }

// IsUnanswered reports that nothing fails but turns, and perhaps a channel.
func (r Report) IsUnanswered() bool {
	return r.Fails(Turns) && !slices.ContainsFunc(r.With(Fail), func(c Check) bool { return c.Name != Turns && c.Name != Channels })
}

// Count is the number of Doctor's findings of one severity.
func (r Report) Count(severity openclaw.Severity) int {
	n := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// HarmlessErrors lists the ids of Doctor's errors, if the Gateway serves with them, its config is valid and all else passes.
func (r Report) HarmlessErrors() (ids []string) {
	for _, f := range r.Findings[:r.Count(openclaw.SeverityError)] {
		ids = append(ids, f.CheckID)
	}
	if r.Of(Gateway).Status != Pass || len(r.With(Fail))+len(r.With(Unknown)) > 1 || slices.Contains(ids, openclaw.ConfigValidation) {
		return nil
	}
	return ids
}

// Summary is Health for a person, to whom a stopped Gateway is not healthy.
func (r Report) Summary() string {
	switch {
	case !r.Stopped:
		return r.Health()
	case r.Status() == Pass:
		return fmt.Sprintf("the Gateway is stopped, on purpose; the other checks pass on %s", cmp.Or(r.Version, "this version"))
	}
	return r.Health() + "; the Gateway is stopped, on purpose"
}

// Health says in a few words how the checks ended. Programs read it.
func (r Report) Health() string {
	switch status := r.Status(); {
	case status == Fail:
		var names []string
		for _, c := range r.With(Fail) {
			names = append(names, string(c.Name))
		}
		return "failing checks: " + strings.Join(names, ", ")
	case status == Unknown:
		return "health unknown: " + r.With(Unknown)[0].Detail
	case r.Version == "":
		return "healthy"
	}
	return "healthy on " + r.Version
}

// Failure restates what fails now as a failure, so that it can be diagnosed like any other.
func (r Report) Failure() openclaw.Failure {
	f := openclaw.Failure{Kind: openclaw.Outage}
	add := func(name Name, text string) {
		f.Result.Steps = append(f.Result.Steps, openclaw.Step{Name: string(name), StderrTail: text})
	}
	for _, c := range r.With(Fail) {
		if c.Name != Doctor {
			add(c.Name, c.Detail)
			continue
		}
		for _, finding := range r.Findings[:r.Count(openclaw.SeverityError)] {
			add(c.Name, finding.CheckID+": "+finding.String())
		}
	}
	return f
}
