package agent_test

import (
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/acp"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/claude"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/codex"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/opencode"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/pi"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
)

// The supervisor's tests run the real drivers. Those import agent, so only an outer test file can name them.
func init() {
	agent.Drivers = map[agent.Name]agent.Driver{
		agent.Claude: claude.Driver{}, agent.Codex: codex.Driver{}, agent.OpenCode: opencode.Driver{}, agent.Pi: pi.Driver{},
		agent.Embedded: &embedded.Driver{},
	}
	overACP, _ := acp.At("acp", "agent", nil, nil) // only a Windows shim can fail
	agent.Drivers["acp"] = overACP.Driver
	agent.FindOnPath = registry.Find
}
