package roster

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/embedded"
)

// CostKnown reports whether the agent states its cost or has a configured price.
// A turn can still end with an unknown cost: an agent may not know its model's
// price, and one that speaks ACP need not count tokens.
func (r *Roster) CostKnown(name agent.Name, b Backend) bool {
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
		return len(models) > 0 && !slices.ContainsFunc(models, r.unpriced)
	}
	return false
}

// models are the embedded agent's usable routes, as provider/model.
func (r *Roster) models() (names []string) {
	for _, route := range embedded.Routes(r.in) {
		if route.Skipped == "" {
			names = append(names, route.Name)
		}
	}
	return names
}

// unpriced reports whether OpenClaw's config gives a route no price.
func (r *Roster) unpriced(route string) bool {
	var config struct {
		Models struct {
			Providers map[string]struct {
				Models []struct {
					ID   string
					Cost agent.Price
				}
			}
		}
	}
	r.in.Config().Decode(&config)
	provider, model, _ := strings.Cut(route, "/")
	for id, p := range config.Models.Providers {
		for _, m := range p.Models {
			if fold(id) == fold(provider) && m.ID == model {
				return m.Cost.Input <= 0 || m.Cost.Output <= 0
			}
		}
	}
	return true
}
