package task

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// A Mode says who decides when the next turn is.
type Mode string

// The modes.
const (
	Hybrid   Mode = "hybrid"   // at once, unless the agent reschedules
	GoalOnly Mode = "goal"     // at once
	Paced    Mode = "paced"    // the agent is asked to schedule itself
	Interval Mode = "interval" // after a fixed time
)

// Autonomy says how much a task does before it asks.
type Autonomy string

// The levels of autonomy.
const (
	Strict Autonomy = "strict"
	Normal Autonomy = "normal"
	High   Autonomy = "high"
	Yolo   Autonomy = "yolo"
)

// Patience is how many failed turns in a row escalate, or 0 for an unknown level.
func (a Autonomy) Patience() int { return patience[a] }

var patience = map[Autonomy]int{Strict: 2, Normal: 3, High: 5, Yolo: 10}

// ApprovesPlans reports whether a plan needs no one's approval.
func (a Autonomy) ApprovesPlans() bool { return a == High || a == Yolo }

// A Spec is what the user asked for, with every default filled in.
type Spec struct {
	Goal   string   `json:"goal"`
	Dir    string   `json:"dir"`             // absolute, with symlinks resolved
	Scope  []string `json:"scope,omitempty"` // further folders, likewise
	Verify string   `json:"verify,omitempty"`
	// Protect holds globs for more files whose change must not go unseen.
	Protect []string `json:"protect,omitempty"`
	// Continues is the ended task in whose conversation this one begins.
	Continues ID `json:"continues,omitempty"`

	Mode     Mode          `json:"mode"`
	Interval time.Duration `json:"interval,omitempty"`
	Plan     bool          `json:"plan,omitempty"` // plan first, and wait for approval

	Agent   agent.Name `json:"agent"`
	Backend string     `json:"backend,omitempty"`
	// Solo is for a comparison of agents: no planner and no fallback.
	Solo bool `json:"solo,omitempty"`

	Autonomy Autonomy `json:"autonomy"`
	Unsafe   bool     `json:"unsafe,omitempty"`
	DryRun   bool     `json:"dryRun,omitempty"`
	Verbose  Level    `json:"verbose,omitempty"`

	MaxTurns    int           `json:"maxTurns"`
	MaxDuration time.Duration `json:"maxDuration"`
	MaxCostUSD  float64       `json:"maxCostUsd,omitempty"` // 0 is no budget

	Detached bool `json:"detached,omitempty"`
	// Chat is the conversation that the task was started from, if any.
	Chat Chat `json:"chat,omitzero"`

	OnDone *Spec `json:"onDone,omitempty"`
	OnFail *Spec `json:"onFail,omitempty"` // after failed or capped
}

// A Chat names a conversation on a chat service.
type Chat struct {
	Channel string `json:"channel"`
	To      string `json:"to"`
}

// redacted returns a copy that is safe to show.
func (s *Spec) redacted(clean func(string) string) *Spec {
	if s == nil {
		return nil
	}
	shown := *s
	shown.Goal, shown.Verify = clean(s.Goal), clean(s.Verify)
	shown.OnDone, shown.OnFail = s.OnDone.redacted(clean), s.OnFail.redacted(clean)
	return &shown
}
