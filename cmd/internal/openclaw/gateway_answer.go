package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"
)

// An Answer is the JSON that the Gateway or the CLI gave about the Gateway, not yet redacted.
type Answer struct {
	JSON json.RawMessage
	Err  error // why there is none
}

// AskStatus runs gateway status, which exits 0 whether the Gateway is up or down.
func (c CLI) AskStatus(ctx context.Context, limit time.Duration) Answer {
	return c.askWhole(ctx, limit, func(a Answer) bool { return a.RPC() != nil }, "gateway", "status", "--json")
}

// Ask gathers what the Gateway says of itself over HTTP.
func (g Gateway) Ask(ctx context.Context) Answer {
	var answers struct {
		Startup   json.RawMessage `json:"startup"`
		Readiness json.RawMessage `json:"readiness"`
	}
	if err := cmp.Or(g.get(ctx, "/startupz", &answers.Startup), g.get(ctx, "/readyz", &answers.Readiness)); err != nil {
		return Answer{Err: err}
	}
	text, err := json.Marshal(answers)
	return Answer{JSON: text, Err: err}
}

// AskHealth runs health.
func (c CLI) AskHealth(ctx context.Context, limit time.Duration) Answer {
	// Left to itself, health waits a minute for a Gateway that went down.
	timeout := strconv.FormatInt((limit / 4).Milliseconds(), 10)
	return c.askWhole(ctx, limit, func(a Answer) bool {
		var health struct{ OK bool }
		return json.Unmarshal(a.JSON, &health) == nil && health.OK
	}, "health", "--json", "--timeout", timeout)
}

func (c CLI) askWhole(ctx context.Context, limit time.Duration, complete func(Answer) bool, args ...string) Answer {
	// A map gathers the answer even if a plugin logs a JSON line after it.
	var answer map[string]json.RawMessage
	var a Answer
	err := c.ask(ctx, limit, &answer, func() bool {
		a.JSON, _ = json.Marshal(answer) // it was JSON a moment ago
		return complete(a)
	}, args...)
	if err != nil {
		return Answer{Err: err}
	}
	return a
}

// RPC reads the answer of AskStatus. It is nil only if there is none.
func (a Answer) RPC() *RPCStatus {
	var answer struct{ RPC *RPCStatus }
	_ = json.Unmarshal(a.JSON, &answer) // a mistyped detail costs only that detail
	return answer.RPC
}

// PluginFaults lists the plugins that fail to load, from the answer of AskHealth.
func (a Answer) PluginFaults() ([]string, error) {
	if a.Err != nil {
		return nil, a.Err
	}
	var health struct {
		Plugins struct{ Errors, Unavailable []pluginState }
	}
	err := json.Unmarshal(a.JSON, &health)
	return describeFaults(append(health.Plugins.Errors, health.Plugins.Unavailable...)), err
}

// ChannelFaults is the channels' last errors, from the answer of AskHealth.
func (a Answer) ChannelFaults() (text string) {
	var health struct {
		Channels map[string]struct{ LastError string }
	}
	_ = json.Unmarshal(a.JSON, &health) // a mistyped detail costs only that detail
	for _, id := range slices.Sorted(maps.Keys(health.Channels)) {
		if fault := health.Channels[id].LastError; fault != "" {
			text += id + ": " + fault + "\n"
		}
	}
	return text
}
