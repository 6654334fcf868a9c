package config

import (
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

func (t Tasks) checkTasks(f *faults) {
	f.within("maxDurationSec", t.MaxDuration, 365*day)
	f.within("escalationTimeoutSec", t.EscalationTimeout, 365*day)
	f.need(t.MaxTurns >= 1, "maxTurns must be at least 1")
	f.need(slices.Contains([]string{"", "strict", "normal", "high", "yolo"}, t.Autonomy),
		"autonomy must be strict, normal, high or yolo; super-yolo is only a flag, for one task at a time")
	_, err := registry.ParseBackend(t.Backend)
	f.need(err == nil, "backend: %w", err)
	f.need(t.MaxCostUSD >= 0, "maxCostUsd cannot be negative")
	f.need(t.MaxParallel >= 1 && t.MaxParallel <= 16, "maxParallel must be from 1 to 16")
	f.need(t.PlanThreshold >= 0 && t.PlanThreshold <= 1, "planFirstThreshold must be from 0 to 1")
	policies := []Parallelism{ParallelAuto, ParallelAsk, ParallelAlways, ParallelNever}
	f.need(slices.Contains(policies, t.Parallelism), "parallelismPolicy must be auto, ask, always or never")
	err = guard.CheckPatterns(t.DeniedBashPatterns)
	f.need(err == nil, "deniedBashPatterns: %w", err)
}
