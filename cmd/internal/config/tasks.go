package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
)

// Parallelism says when a task in a git repository is planned and split.
type Parallelism string

// The policies on parallelism.
const (
	ParallelAuto   Parallelism = "auto"   // the planner chooses
	ParallelAsk    Parallelism = "ask"    // a split needs approval
	ParallelAlways Parallelism = "always" // the planner is told to split
	ParallelNever  Parallelism = "never"  // no planning
)

// Tasks holds the settings of auto, which stand at the top level of the config.
type Tasks struct {
	DefaultAgent      string  `json:"defaultAgent" help:"As auto --agent"`
	Backend           string  `json:"backend" help:"As auto --backend"`
	Autonomy          string  `json:"autonomy" help:"As auto --autonomy"`
	MaxTurns          int     `json:"maxTurns" help:"As auto --turns"`
	MaxDuration       Seconds `json:"maxDurationSec" help:"As auto --duration"`
	MaxCostUSD        float64 `json:"maxCostUsd" help:"As auto --budget"`
	EscalationTimeout Seconds `json:"escalationTimeoutSec" help:"How long a question waits before a pause"`

	Parallelism   Parallelism       `json:"parallelismPolicy" help:"Split work in git: auto, ask, always, never"`
	MaxParallel   int               `json:"maxParallel" help:"Most workers; up to 16"`
	AgentRoles    map[string]string `json:"agentRoleMap" help:"The agent for each worker's role"`
	PlanThreshold float64           `json:"planFirstThreshold" help:"A less confident plan needs approval"`

	AllowedTools       []string `json:"allowedTools" help:"The tools that the guard allows"`
	DeniedBashPatterns []string `json:"deniedBashPatterns" help:"More commands that it denies"`
}

func defaultTasks() Tasks {
	return Tasks{MaxTurns: 50, MaxDuration: 3600, EscalationTimeout: 300, Parallelism: ParallelAuto, MaxParallel: 3, PlanThreshold: 0.7}
}

func (t Tasks) validate() error {
	errs := []error{t.MaxDuration.within("maxDurationSec", 365*day), t.EscalationTimeout.within("escalationTimeoutSec", 365*day)}
	need := func(ok bool, fault string) {
		if !ok {
			errs = append(errs, errors.New(fault))
		}
	}
	need(t.MaxTurns >= 1, "maxTurns must be at least 1")
	need(slices.Contains([]string{"", "strict", "normal", "high", "yolo"}, t.Autonomy),
		"autonomy must be strict, normal, high or yolo; super-yolo is only a flag, for one task at a time")
	if _, err := registry.ParseBackend(t.Backend); err != nil {
		errs = append(errs, fmt.Errorf("backend: %w", err))
	}
	need(t.MaxCostUSD >= 0, "maxCostUsd cannot be negative")
	need(t.MaxParallel >= 1 && t.MaxParallel <= 16, "maxParallel must be from 1 to 16")
	need(t.PlanThreshold >= 0 && t.PlanThreshold <= 1, "planFirstThreshold must be from 0 to 1")
	policies := []Parallelism{ParallelAuto, ParallelAsk, ParallelAlways, ParallelNever}
	need(slices.Contains(policies, t.Parallelism), "parallelismPolicy must be auto, ask, always or never")
	if err := guard.CheckPatterns(t.DeniedBashPatterns); err != nil {
		errs = append(errs, fmt.Errorf("deniedBashPatterns: %w", err))
	}
	return errors.Join(errs...)
}
