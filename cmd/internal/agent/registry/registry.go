// Package registry knows which agents can run a task, and in what order to try them.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Backend is how an agent is spoken to. Empty means Native if the agent has it.
type Backend string

// The backends.
const (
	Native Backend = "native"
	ACP    Backend = "acp"
)

// ParseBackend reads a backend as a user typed it.
func ParseBackend(typed string) (Backend, error) {
	b := Backend(fold(typed))
	switch b { // as the automode plugin spells them
	case "acpx", "claude-acp":
		b = ACP
	case "auto":
		b = ""
	}
	if b != "" && b != Native && b != ACP {
		return "", fmt.Errorf("unknown backend %q: choose %s or %s", typed, Native, ACP)
	}
	return b, nil
}

func fold(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// Registry is the agents of one home and installation. It is safe for concurrent use.
type Registry struct {
	config Settings
	in     *openclaw.Installation
	acp    map[agent.Name]ACPAgent // as configured

	vetted sync.Map // each agent that agent.At accepted, by its name and its program's path and stamp
}

// New reads the ACP agents from both configs. Ours wins over OpenClaw's.
func New(settings Settings, in *openclaw.Installation) *Registry {
	r := &Registry{config: settings, in: in, acp: map[agent.Name]ACPAgent{}}
	var theirs struct {
		Plugins struct {
			Entries struct {
				ACPX struct {
					Config struct{ Agents map[string]ACPAgent }
				}
			}
		}
	}
	in.Config().Decode(&theirs)
	for _, agents := range []map[string]ACPAgent{theirs.Plugins.Entries.ACPX.Config.Agents, r.config.ACPAgents} {
		for _, key := range slices.Sorted(maps.Keys(agents)) {
			if name := fold(key); validName.MatchString(name) && name != string(agent.Embedded) && fold(agents[key].Command) != "" {
				r.acp[agent.Name(name)] = agents[key]
			}
		}
	}
	return r
}

// names lists every known agent, installed or not, in order of preference.
func (r *Registry) names() []agent.Name {
	names := agent.Names()
	for _, name := range slices.Sorted(maps.Keys(r.acp)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return append(names, agent.Embedded)
}

// Parse reads an agent's name as a user typed it.
func (r *Registry) Parse(typed string) (agent.Name, error) {
	var words []string
	for _, name := range r.names() {
		if string(name) == fold(typed) {
			return name, nil
		}
		words = append(words, string(name))
	}
	return "", fmt.Errorf("unknown agent %q: choose one of %s, or add it to acpAgents", typed, strings.Join(words, ", "))
}

func (r *Registry) backends(name agent.Name) []Backend {
	var all []Backend
	if name == agent.Embedded || drivers[name] != nil {
		all = append(all, Native)
	}
	if _, configured := r.acp[name]; configured || name == agent.OpenCode {
		all = append(all, ACP)
	}
	return all
}

// backend is the one that runs name. A task's backend applies only to the agents
// that have it, so that its fallbacks still run.
func (r *Registry) backend(name agent.Name, wanted Backend) Backend {
	switch all := r.backends(name); {
	case slices.Contains(all, wanted):
		return wanted
	case len(all) == 2 && r.locate(name, Native) == "" && r.locate(name, ACP) != "" && wanted == "":
		return ACP
	case len(all) > 0:
		return all[0]
	}
	return ""
}

// Check reports why a task cannot be given to name over b, or why the
// configured fallbacks cannot follow it. The agent need not be installed.
func (r *Registry) Check(name agent.Name, b Backend) error {
	name, err := r.Parse(string(name))
	if err != nil {
		return err
	}
	if all := r.backends(name); b != "" && !slices.Contains(all, b) {
		return fmt.Errorf("%s has no %s backend, only %s: leave out --backend", name, b, all[0])
	}
	for _, typed := range r.config.FallbackAgents {
		if _, err := r.Parse(typed); err != nil {
			return fmt.Errorf("fallbackAgents: %w", err)
		}
	}
	return nil
}

// Discovered lists the agents that are installed: the CLIs, the ACP agents by
// name, then the embedded agent if it has a model. It starts no process.
func (r *Registry) Discovered() []agent.Name {
	return slices.DeleteFunc(r.names(), func(name agent.Name) bool {
		if name == agent.Embedded {
			return len(r.models()) == 0
		}
		return r.locate(name, r.backend(name, "")) == ""
	})
}

// Chain lists the agents to try for a turn: the one that holds the
// conversation, the one that was chosen, then the fallbacks. Either of the first
// two may be empty. A budget leaves out fallbacks whose cost cannot be known.
func (r *Registry) Chain(current, chosen agent.Name, budgeted bool) []agent.Name {
	var fallbacks []agent.Name
	if r.config.FallbackAgents == nil {
		fallbacks = r.Discovered()
	}
	for _, typed := range r.config.FallbackAgents {
		if name, err := r.Parse(typed); err == nil { // Check and Doctor report the rest
			fallbacks = append(fallbacks, name)
		}
	}
	// The task's backend is not known here, so the cost must be known over each.
	fallbacks = slices.DeleteFunc(fallbacks, func(name agent.Name) bool {
		return budgeted && (!r.CostKnown(name, Native) || !r.CostKnown(name, ACP))
	})
	var chain []agent.Name
	for _, name := range append([]agent.Name{current, chosen}, fallbacks...) {
		if name != "" && !slices.Contains(chain, name) && len(chain) <= r.config.MaxFallbacks {
			chain = append(chain, name)
		}
	}
	return chain
}

// Retries reports whether a failure of this class moves a task to the next agent.
func (r *Registry) Retries(class agent.Class) bool {
	on := r.config.RetryOnErrors
	return map[agent.Class]bool{
		agent.ClassRateLimited: on.RateLimited, agent.ClassUnhealthy: on.Unhealthy, agent.ClassNotFound: on.NotFound,
		agent.ClassTimeout: on.Timeout, agent.ClassNetwork: on.Network,
	}[class]
}
