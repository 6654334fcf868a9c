package registry

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
)

// CostKnown reports whether the agent states its cost or has a configured price.
// A turn can still end with an unknown cost: an agent may not know its model's
// price, and one that speaks ACP need not count tokens.
func (r *Registry) CostKnown(name agent.Name, b Backend) bool {
	if _, priced := r.config.Prices[string(name)]; priced {
		return true
	}
	switch name {
	case agent.OpenCode:
		return true
	case agent.Claude, agent.Pi:
		return r.backend(name, b) == Native
	case agent.Embedded:
		models := r.models()
		return len(models) > 0 && !slices.ContainsFunc(models, func(route embedded.Route) bool { return !route.Priced() })
	}
	return false
}

// models are the embedded agent's usable routes.
func (r *Registry) models() []embedded.Route {
	return slices.DeleteFunc(embedded.Routes(r.in), func(route embedded.Route) bool { return route.Skipped != "" })
}
