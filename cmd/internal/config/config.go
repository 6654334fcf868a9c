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
	Restore    Restore    `json:"restore"`
	Update     Update     `json:"update"`
	Gateway    Gateway    `json:"gateway"`
	Triage     Triage     `json:"triage"`
	Heartbeat  Heartbeat  `json:"heartbeat"`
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

// within checks that s is positive and at most limit.
func (s Seconds) within(key string, limit Seconds) error {
	if s <= 0 || s > limit {
		return fmt.Errorf("%s must be more than 0 and at most %.0f", key, float64(limit))
	}
	return nil
}

const day Seconds = 24 * 60 * 60

func defaults() Config {
	var c Config
	c.Settings = registry.DefaultSettings()
	c.Tasks = defaultTasks()
	c.Checks.Timeout = 120
	c.Checks.Outage = 300
	c.Repair.Timeout = 600
	c.Repair.Grace = 30
	c.Repair.Confirm = 30
	c.Repair.Remedies = true
	c.Restore.Settle = 600
	c.Update.Prove = 60
	c.Postmortem = defaultPostmortem()
	c.Retention = Retention{Days: 90, Count: 1000}
	c.Turns.Stall = Seconds(agent.DefaultStall.Seconds())
	c.Turns.ToolStall = Seconds(agent.DefaultToolStall.Seconds())
	return c
}

func (c Config) validate() error {
	errs := []error{
		c.Tasks.validate(),
		c.Settings.Validate(), //nolint:staticcheck // the name says which part is checked
		c.Postmortem.validate(),
		c.Notify.validate(),
		c.Retention.validate(),
		c.Restore.validate(),
		c.Update.validate(),
		c.Gateway.validate(),
		c.Metrics.validate(),
		c.Checks.Timeout.within("checks.timeoutSec", day),
		c.Checks.Outage.within("checks.outageSec", day),
		c.Repair.Timeout.within("repair.timeoutSec", 600),
		c.Repair.Grace.within("repair.graceSec", 30),
		c.Repair.Confirm.within("repair.confirmSec", day),
		c.Turns.Stall.within("turns.stallSec", day),
		c.Turns.ToolStall.within("turns.toolStallSec", day),
	}
	for _, typed := range c.Triage.Agents {
		if _, err := agent.ParseInteractive(typed); err != nil {
			errs = append(errs, fmt.Errorf("triage.agents: %w", err))
		}
	}
	if c.Repair.MaxCostUSD < 0 {
		errs = append(errs, errors.New("repair.maxCostUsd must be more than 0, or 0 for no cap"))
	}
	if c.Repair.Agent != "" {
		if _, err := agent.Parse(c.Repair.Agent); err != nil {
			errs = append(errs, fmt.Errorf("repair.agent: %w", err))
		}
	}
	return errors.Join(errs...)
}
