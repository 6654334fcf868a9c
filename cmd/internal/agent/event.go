package agent

import (
	"slices"
	"time"
)

// Kind says what an Event reports.
type Kind string

// The kinds of event. Only KindEnd and KindFailure speak for the whole run, and
// later progress withdraws either.
const (
	KindStart     Kind = "start"      // Conversation is known
	KindProgress  Kind = "progress"   // work with nothing to show yet
	KindText      Kind = "text"       // a whole message from the agent, not always its last
	KindReasoning Kind = "reasoning"  // the start of what the model thought, where a stream has it
	KindToolStart Kind = "tool-start" // Text is the command or path
	KindToolEnd   Kind = "tool-end"   // Text is the output; OpenCode sends no start before it
	KindDenied    Kind = "denied"     // a tool call was refused; Text is the command or path
	KindUsage     Kind = "usage"      // Usage is what was spent since the last such event
	KindRetry     Kind = "retry"      // a request to the provider failed and may be repeated
	KindHeartbeat Kind = "heartbeat"  // the agent is alive, no more
	KindNotice    Kind = "notice"     // a warning
	KindFailure   Kind = "failure"    // the run failed; Class is set if the provider is why
	KindEnd       Kind = "end"        // the run finished; Text is the final reply, if any
)

// Known reports whether k is one of the kinds.
func (k Kind) Known() bool {
	return slices.Contains([]Kind{
		KindStart, KindProgress, KindText, KindReasoning, KindToolStart, KindToolEnd, KindDenied,
		KindUsage, KindRetry, KindHeartbeat, KindNotice, KindFailure, KindEnd,
	}, k)
}

// Event is one thing that happened in a turn, in the same form for every agent.
// Events that leave this package are redacted and bounded.
type Event struct {
	Time         time.Time `json:"time,omitzero"`
	Kind         Kind      `json:"kind"`
	Conversation string    `json:"conversation,omitempty"`
	Tool         string    `json:"tool,omitempty"`
	Call         string    `json:"call,omitempty"` // pairs a tool's start with its end
	Text         string    `json:"text,omitempty"`
	Reason       string    `json:"reason,omitempty"`     // why the guard refused the call
	Failed       bool      `json:"failed,omitempty"`     // the tool call failed
	CostCapped   bool      `json:"costCapped,omitempty"` // the failure is the agent stopping at our cost cap
	Class        Class     `json:"class,omitempty"`
	Usage        Usage     `json:"usage,omitzero"`

	// These pass from a decoder to the judge, and no further.
	OutOfToolCalls bool `json:"outOfToolCalls,omitempty"` // the failure is the end of the agent's allowance of tool calls
	GoesOn         bool `json:"-"`                        // the usage is of a request that is not the turn's last
}

// Progress reports whether the event shows work. Retries and heartbeats do not.
func (e Event) Progress() bool {
	return slices.Contains([]Kind{KindProgress, KindText, KindReasoning, KindToolStart, KindToolEnd}, e.Kind)
}

// Usage is what a turn spent. No token is in two of the counts.
type Usage struct {
	InputTokens      int64 `json:"inputTokens"`
	OutputTokens     int64 `json:"outputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens"`
	CacheWriteTokens int64 `json:"cacheWriteTokens"`
	// CostUSD is nil when the agent did not say.
	CostUSD *float64 `json:"costUsd"`
}

// Tokens is the sum of the four counts.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// Add sums two usages. Tokens of unknown cost make the sum's cost unknown.
func (u Usage) Add(v Usage) Usage {
	sum := Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
	}
	switch {
	case u.CostUSD != nil && v.CostUSD != nil:
		sum.CostUSD = new(*u.CostUSD + *v.CostUSD)
	case u == Usage{}:
		sum.CostUSD = v.CostUSD
	case v == Usage{}:
		sum.CostUSD = u.CostUSD
	}
	return sum
}

// Priced sets the cost as an agent reported it. Agents report zero for a model
// whose price they do not know, so zero for some tokens counts as unknown.
func (u Usage) Priced(cost *float64) Usage {
	if cost != nil && (*cost > 0 || *cost == 0 && u.Tokens() == 0) {
		u.CostUSD = cost
	}
	return u
}
