package taskflags

import (
	"errors"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// applyAgent chooses the agent. One that is not installed is accepted while another can stand in for it.
func (b Builder) applyAgent(spec *task.Spec, typed, typedBackend string) error {
	agents := registry.New(b.Home.Config.Settings, b.In)
	backend, err := registry.ParseBackend(typedBackend)
	if err == nil && typed != "" {
		spec.Agent, err = agents.Parse(typed)
	}
	if err != nil {
		return err
	}
	found := agents.Discovered()
	if len(found) == 0 {
		return errors.New("no agent was found; put Claude Code, Codex, OpenCode or Pi on PATH, " +
			"or give OpenClaw a model that the embedded agent can use")
	}
	spec.Backend = string(backend)
	if typed == "" {
		spec.Agent = found[0]
	}
	if err := agents.Check(spec.Agent, backend); err != nil {
		return err
	}
	if spec.MaxCostUSD > 0 && !agents.CostKnown(spec.Agent, backend) {
		return fmt.Errorf("a budget cannot be kept, since %s does not state its cost; "+
			"configure its prices, choose another --agent, or give --budget 0", spec.Agent)
	}
	return nil
}

// agentName reads a name for a sticky default. The agent need not be installed yet.
func (b Builder) agentName(typed string) (string, error) {
	name, err := registry.New(b.Home.Config.Settings, b.In).Parse(typed)
	return string(name), err
}
