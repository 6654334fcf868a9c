package agent

import "cmp"

// This file is what the drivers' decoders share.

// Reasoning is the event for a finished thought, whose text a provider may withhold.
func Reasoning(text string) Event {
	if text == "" {
		return Event{Kind: KindProgress}
	}
	return Event{Kind: KindReasoning, Text: text}
}

// ProviderEvent is a retry or a failure caused by the provider.
func ProviderEvent(kind Kind, status int, message string) Event {
	return Event{Kind: kind, Class: Classify(status, message), Text: message}
}

// ToolInput holds the arguments that say what a tool call acts on, under the
// names the agents use.
type ToolInput struct {
	Command   string `json:"command"`
	Path      string `json:"path"`
	SnakePath string `json:"file_path"`
	CamelPath string `json:"filePath"`
	URL       string `json:"url"`
	Pattern   string `json:"pattern"`
}

// Subject is the command or path to show for the call.
func (in ToolInput) Subject() string {
	return cmp.Or(in.Command, in.Path, in.SnakePath, in.CamelPath, in.URL, in.Pattern)
}

// OpenCalls remembers the latest tool starts, for agents that do not repeat a
// call's arguments when they refuse it.
type OpenCalls []Event

// Start remembers a call, and returns its event.
func (o *OpenCalls) Start(call, tool string, in ToolInput) Event {
	const keep = 16
	e := Event{Kind: KindToolStart, Call: call, Tool: tool, Text: in.Subject()}
	*o = append((*o)[max(0, len(*o)-keep+1):], e)
	return e
}

// As returns the start of call as an event of another kind.
func (o *OpenCalls) As(kind Kind, call string) Event {
	e := Event{Call: call}
	for _, start := range *o {
		if start.Call == call {
			e = start
		}
	}
	e.Kind = kind
	return e
}

// AnthropicUsage is a request's tokens as Anthropic's API counts them.
type AnthropicUsage struct {
	InputTokens      int64    `json:"input_tokens"`
	OutputTokens     int64    `json:"output_tokens"`
	CacheReadTokens  int64    `json:"cache_read_input_tokens"`
	CacheWriteTokens int64    `json:"cache_creation_input_tokens"`
	CostUSD          *float64 `json:"-"` // so that it converts to a Usage
}
