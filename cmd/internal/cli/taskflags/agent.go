package taskflags

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// anyAgent is the automode plugin's name for the first that is found.
const anyAgent = "auto"

// applyAgent chooses the agent. One that is not installed is accepted while another can stand in for it.
func (b Builder) applyAgent(spec *task.Spec, typed, typedBackend string) error {
	agents := registry.New(b.Home.Config.Settings, b.In)
	// The config's backend, and the automode plugin's names for ACP, apply only where the agent has it.
	word := strings.ToLower(cmp.Or(typedBackend, b.Home.Config.Backend))
	isPreference := typedBackend == "" || slices.Contains([]string{"acpx", "claude-acp"}, word)
	if strings.EqualFold(typed, anyAgent) {
		typed = ""
	}
	if word == "claude-acp" {
		typed = cmp.Or(typed, string(agent.Claude))
	}
	backend, err := registry.ParseBackend(word)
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
	if typed == "" {
		spec.Agent = found[0]
	}
	if isPreference && agents.Check(spec.Agent, backend) != nil {
		backend = ""
	}
	spec.Backend = string(backend)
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
	if strings.EqualFold(typed, anyAgent) {
		return "", nil
	}
	name, err := registry.New(b.Home.Config.Settings, b.In).Parse(typed)
	return string(name), err
}
