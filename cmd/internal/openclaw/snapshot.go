package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"time"
)

// A Snapshot is a whole answer about the Gateway, not yet redacted.
type Snapshot struct {
	JSON json.RawMessage
	Err  error // why there is none
}

// StatusSnapshot runs gateway status, which exits 0 whether the Gateway is up or down.
func (c CLI) StatusSnapshot(ctx context.Context, limit time.Duration) Snapshot {
	return c.snapshot(ctx, limit, func(s Snapshot) bool { return s.RPC() != nil }, "gateway", "status", "--json")
}

// Snapshot gathers what the Gateway says of itself over HTTP.
func (g Gateway) Snapshot(ctx context.Context) Snapshot {
	var answers struct {
		Startup   json.RawMessage `json:"startup"`
		Readiness json.RawMessage `json:"readiness"`
	}
	if err := cmp.Or(g.get(ctx, "/startupz", &answers.Startup), g.get(ctx, "/readyz", &answers.Readiness)); err != nil {
		return Snapshot{Err: err}
	}
	text, err := json.Marshal(answers)
	return Snapshot{JSON: text, Err: err}
}

// HealthSnapshot runs health.
func (c CLI) HealthSnapshot(ctx context.Context, limit time.Duration) Snapshot {
	// Left to itself, health waits a minute for a Gateway that went down.
	timeout := strconv.FormatInt((limit / 4).Milliseconds(), 10)
	return c.snapshot(ctx, limit, func(s Snapshot) bool {
		var health struct{ OK bool }
		return json.Unmarshal(s.JSON, &health) == nil && health.OK
	}, "health", "--json", "--timeout", timeout)
}

func (c CLI) snapshot(ctx context.Context, limit time.Duration, complete func(Snapshot) bool, args ...string) Snapshot {
	// A map gathers the answer even if a plugin logs a JSON line after it.
	var answer map[string]json.RawMessage
	var s Snapshot
	err := c.ask(ctx, limit, &answer, func() bool {
		s.JSON, _ = json.Marshal(answer) // it was JSON a moment ago
		return complete(s)
	}, args...)
	if err != nil {
		return Snapshot{Err: err}
	}
	return s
}

// RPC reads a status snapshot. It is nil only if there is none.
func (s Snapshot) RPC() *RPCStatus {
	var answer struct{ RPC *RPCStatus }
	_ = json.Unmarshal(s.JSON, &answer) // a mistyped detail costs only that detail
	return answer.RPC
}

// PluginFaults lists the plugins that fail to load, from a health snapshot.
func (s Snapshot) PluginFaults() ([]string, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	var health struct {
		Plugins struct{ Errors, Unavailable []pluginState }
	}
	err := json.Unmarshal(s.JSON, &health)
	return describeFaults(append(health.Plugins.Errors, health.Plugins.Unavailable...)), err
}
