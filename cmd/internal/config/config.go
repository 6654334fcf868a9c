// Package config is the schema of config.json5, its defaults and its validation.
package config

import (
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
)

// Config is config.json5. Flags beat it. The help tags become docs/reference/config.md.
type Config struct {
	registry.Settings
	Tasks
	OpenClaw struct {
		Path string `json:"path" help:"As --openclaw"`
		Node string `json:"node" help:"The Node that runs it"`
	} `json:"openclaw"`
	Checks struct {
		Timeout Seconds  `json:"timeoutSec" help:"Limit for each command of a check"`
		Outage  Seconds  `json:"outageSec" help:"How long an outage may stay unclear"`
		Command []string `json:"command" help:"A check of your own, as a program and its arguments"`
	} `json:"checks"`
	Repair struct {
		Agent      string  `json:"agent" help:"As --agent"`
		Timeout    Seconds `json:"timeoutSec" help:"Limit for the agent and its probes; at most 600"`
		Grace      Seconds `json:"graceSec" help:"Time for a stopped process to end; at most 30"`
		Confirm    Seconds `json:"confirmSec" help:"How long --repair waits for your answer"`
		Remedies   bool    `json:"remedies" help:"Run safe commands before an agent"`
		Reinstall  bool    `json:"reinstall" help:"Let unattended repairs use the registry"`
		MaxCostUSD float64 `json:"maxCostUsd" help:"Cap for one attempt; 0 is none"`
	} `json:"repair"`
	Turns struct {
		Stall     Seconds `json:"stallSec" help:"How long an agent may show no progress"`
		ToolStall Seconds `json:"toolStallSec" help:"The same while a tool runs"`
	} `json:"turns"`
	Restore   Restore `json:"restore"`
	Update    Update  `json:"update"`
	Gateway   Gateway `json:"gateway"`
	Triage    Triage  `json:"triage"`
	Heartbeat struct {
		URL Secret `json:"url" help:"An outside monitor's URL"`
	} `json:"heartbeat"`
	Postmortem Postmortem `json:"postmortem"`
	Notify     Notify     `json:"notify"`
	Chat       Chat       `json:"chat"`
	Retention  Retention  `json:"retention"`
	Metrics    Metrics    `json:"metrics"`
	Claims     struct {
		RequireProof bool `json:"requireProof" help:"Fence a claim whose proof is weak"`
	} `json:"claims"`

	unused Notify // of a faulty config, as far as it could be read; its secrets are still secret
}

// Triage is the triage command's settings.
type Triage struct {
	Agents []string `json:"agents" help:"The agents that triage may start, in order"`
}

// Names are the agents to try, in order.
func (t Triage) Names() []agent.Name {
	if len(t.Agents) == 0 {
		return agent.Names()
	}
	names := make([]agent.Name, len(t.Agents))
	for i, typed := range t.Agents {
		names[i], _ = agent.ParseInteractive(typed) // validated when read
	}
	return names
}

// Seconds is a duration as config states it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

const day Seconds = 24 * 60 * 60

func defaults() Config {
	var c Config
	c.Settings = registry.DefaultSettings()
	c.Tasks = Tasks{
		MaxTurns: 50, MaxDuration: 3600, EscalationTimeout: 300,
		Parallelism: ParallelAuto, MaxParallel: 3, PlanThreshold: 0.7,
	}
	c.Checks.Timeout = 120
	c.Checks.Outage = 300
	c.Repair.Timeout = 600
	c.Repair.Grace = 30
	c.Repair.Confirm = 30
	c.Repair.Remedies = true
	c.Restore.Settle = 600
	c.Update.Prove = 60
	c.Postmortem = Postmortem{AppendReason: true, FreshnessMinutes: 15, Poll: 15, MaxAttempts: 60}
	c.Retention = Retention{Days: 90, Count: 1000}
	c.Turns.Stall = Seconds(agent.DefaultStall.Seconds())
	c.Turns.ToolStall = Seconds(agent.DefaultToolStall.Seconds())
	return c
}

func (c Config) validate() error {
	var f faults
	c.checkTasks(&f)
	f = append(f, c.Settings.Validate()) //nolint:staticcheck // the name says which part is checked
	c.Postmortem.check(&f)
	c.Notify.check(&f)
	f.within("retention.days", Seconds(c.Retention.Days), maxRetentionDays)
	f.need(c.Retention.Count >= 1, "retention.count must be at least 1")
	f.need(c.Restore.Settle >= 0 && c.Restore.Settle <= day, "restore.settleSec must be from 0 to %.0f", day)
	f.need(c.Update.Prove >= 0 && c.Update.Prove <= day, "update.proveSec must be from 0 to %.0f", day)
	c.Gateway.check(&f)
	c.Metrics.check(&f)
	f.within("checks.timeoutSec", c.Checks.Timeout, day)
	f.within("checks.outageSec", c.Checks.Outage, day)
	f.within("repair.timeoutSec", c.Repair.Timeout, 600)
	f.within("repair.graceSec", c.Repair.Grace, 30)
	f.within("repair.confirmSec", c.Repair.Confirm, day)
	f.within("turns.stallSec", c.Turns.Stall, day)
	f.within("turns.toolStallSec", c.Turns.ToolStall, day)
	for _, typed := range c.Triage.Agents {
		_, err := agent.ParseInteractive(typed)
		f.need(err == nil, "triage.agents: %w", err)
	}
	f.need(c.Repair.MaxCostUSD >= 0, "repair.maxCostUsd must be more than 0, or 0 for no cap")
	_, err := agent.Parse(c.Repair.Agent)
	f.need(c.Repair.Agent == "" || err == nil, "repair.agent: %w", err)
	return errors.Join(f...)
}

// faults collects what is wrong with a config.
type faults []error

// need adds a fault unless ok.
func (f *faults) need(ok bool, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Errorf(format, args...))
	}
}

// within needs value to be positive and at most limit.
func (f *faults) within(key string, value, limit Seconds) {
	f.need(value > 0 && value <= limit, "%s must be more than 0 and at most %.0f", key, limit)
}
