package agent

import (
	"cmp"
	"encoding/json"
	"errors"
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

func (k Kind) known() bool {
	switch k {
	case KindStart, KindProgress, KindText, KindReasoning, KindToolStart, KindToolEnd, KindDenied,
		KindUsage, KindRetry, KindHeartbeat, KindNotice, KindFailure, KindEnd:
		return true
	}
	return false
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

	outOfToolCalls bool // see EmbeddedEvent
	goesOn         bool // the usage is of a request that is not the turn's last
}

// Progress reports whether the event shows work. Retries and heartbeats do not.
func (e Event) Progress() bool {
	switch e.Kind {
	case KindProgress, KindText, KindReasoning, KindToolStart, KindToolEnd:
		return true
	}
	return false
}

// reasoning is the event for a finished thought, whose text a provider may withhold.
func reasoning(text string) Event {
	if text == "" {
		return Event{Kind: KindProgress}
	}
	return Event{Kind: KindReasoning, Text: text}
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

// priced sets the cost as an agent reported it. Agents report zero for a model
// whose price they do not know, so zero for some tokens counts as unknown.
func (u Usage) priced(cost *float64) Usage {
	if cost != nil && (*cost > 0 || *cost == 0 && u.Tokens() == 0) {
		u.CostUSD = cost
	}
	return u
}

// parse fills v from JSON. A field of an unexpected type is left empty, since
// the streams reuse names across events and change between releases.
func parse(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	var mismatch *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mismatch)
}

// toolInput holds the arguments that say what a tool call acts on, under the
// names the agents use.
type toolInput struct {
	Command   string `json:"command"`
	Path      string `json:"path"`
	SnakePath string `json:"file_path"`
	CamelPath string `json:"filePath"`
	URL       string `json:"url"`
	Pattern   string `json:"pattern"`
}

func (in toolInput) subject() string {
	return cmp.Or(in.Command, in.Path, in.SnakePath, in.CamelPath, in.URL, in.Pattern)
}

// openCalls remembers the latest tool starts, for agents that do not repeat a
// call's arguments when they refuse it.
type openCalls struct {
	starts []Event
}

func (o *openCalls) start(call, tool string, in toolInput) Event {
	const keep = 16
	if len(o.starts) == keep {
		o.starts = append(o.starts[:0], o.starts[1:]...)
	}
	e := Event{Kind: KindToolStart, Call: call, Tool: tool, Text: in.subject()}
	o.starts = append(o.starts, e)
	return e
}

// as returns the start of call as an event of another kind.
func (o *openCalls) as(kind Kind, call string) Event {
	e := Event{Call: call}
	for _, start := range o.starts {
		if start.Call == call {
			e = start
		}
	}
	e.Kind = kind
	return e
}
