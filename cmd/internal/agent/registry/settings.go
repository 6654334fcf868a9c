package registry

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Settings holds the top-level keys that say which agents run tasks.
type Settings struct {
	// FallbackAgents is nil for all the discovered agents, and empty for none.
	FallbackAgents []string               `json:"fallbackAgents" help:"Agents to try next; default all found"`
	MaxFallbacks   int                    `json:"maxFallbacks" help:"Most of them for one turn"`
	RetryOnErrors  RetryOnErrors          `json:"retryOnErrors" help:"The failures that move a task on"`
	HealthProbe    bool                   `json:"healthProbe" help:"Try the agent before each turn"`
	ACPAgents      map[string]ACPAgent    `json:"acpAgents" help:"More agents, which speak ACP"`
	Prices         map[string]agent.Price `json:"prices" help:"An agent's prices, if it reports no cost"`
}

// RetryOnErrors says which failures move a task to the next agent.
type RetryOnErrors struct {
	RateLimited bool `json:"rateLimited"`
	Unhealthy   bool `json:"unhealthy"`
	NotFound    bool `json:"notFound"`
	Timeout     bool `json:"timeout"`
	Network     bool `json:"network"`
}

// ACPAgent is a program that speaks the Agent Client Protocol.
type ACPAgent struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// validName matches what an agent may be called. Names reach paths and metrics.
var validName = lazyregexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// DefaultSettings are the values of the keys that the config leaves out.
func DefaultSettings() Settings {
	return Settings{MaxFallbacks: 3, RetryOnErrors: RetryOnErrors{true, true, true, true, true}}
}

// Validate reports every key that has a bad value.
func (r Settings) Validate() error {
	var errs []error
	if r.MaxFallbacks < 0 {
		errs = append(errs, errors.New("maxFallbacks must be 0 or more"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.ACPAgents)) {
		switch {
		case !validName.MatchString(name) || name == string(agent.Embedded):
			errs = append(errs, fmt.Errorf("acpAgents: %q cannot be a name: "+
				"use lower-case letters, digits and hyphens, and not %s", name, agent.Embedded))
		case strings.TrimSpace(r.ACPAgents[name].Command) == "":
			errs = append(errs, fmt.Errorf("acpAgents.%s.command is missing", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Prices)) {
		switch p := r.Prices[name]; {
		case !validName.MatchString(name):
			errs = append(errs, fmt.Errorf("prices: %q is not an agent's name in lower case", name))
		case p.Input <= 0 || p.Output <= 0:
			errs = append(errs, fmt.Errorf("prices.%s needs input and output, each more than 0, in dollars per million tokens", name))
		case p.CacheRead != nil && *p.CacheRead < 0 || p.CacheWrite != nil && *p.CacheWrite < 0:
			errs = append(errs, fmt.Errorf("prices.%s: a cache price must be 0 or more", name))
		}
	}
	return errors.Join(errs...)
}
