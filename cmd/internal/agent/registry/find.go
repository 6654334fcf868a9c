package registry

import (
	"context"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/claude"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/codex"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/opencode"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/pi"
)

// drivers has the native driver of each agent that is found on PATH.
var drivers = map[agent.Name]agent.Driver{
	agent.Claude: claude.Driver{}, agent.Codex: codex.Driver{}, agent.OpenCode: opencode.Driver{}, agent.Pi: pi.Driver{},
}

// Find returns the first of names that is on env's PATH. A nil env is this
// process's.
//
// If the first one found cannot be run safely, Find says why and tries no
// other: which provider is paid must not depend on a fault.
func Find(ctx context.Context, names []agent.Name, env []string) (agent.Agent, error) {
	for _, name := range names {
		if _, err := agent.Parse(string(name)); err != nil {
			return agent.Agent{}, err
		}
		if path := agent.Locate(string(name), env); path != "" {
			return at(ctx, name, path, env)
		}
	}
	return agent.Agent{}, agent.NotFound(names)
}

// at is [agent.At] with the agent's native driver.
func at(ctx context.Context, name agent.Name, path string, env []string) (agent.Agent, error) {
	found, err := agent.At(ctx, name, path, env)
	if err == nil {
		found.Driver = drivers[name]
	}
	return found, err
}
