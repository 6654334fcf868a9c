package repair

import (
	"context"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// options are the run's, widened by the user's request for this one incident.
func (h *handoff) options() Options {
	options := h.Options
	if r := h.inc.Requested; r != nil {
		options.Repair, options.Grant = true, options.Grant || r.Grant
	}
	return options
}

// declined asks whoever is at the terminal before an attempt that may launch an
// agent. A no stands until a retry, so that a later silence cannot overrule it.
func (a *attempt) declined(ctx context.Context) (bool, error) {
	if a.Confirm == nil || a.inc.Requested != nil {
		return false, nil
	}
	first := ""
	if a.agent.Name == "" {
		first = "If OpenClaw's own repair commands are not enough, "
		defer func() { a.agent = agent.Agent{} }() // the remedies may change what can run
		if a.findAgent(ctx) != "" {
			return false, ctx.Err()
		}
	}
	if a.consents(ctx, first) || ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err := a.change(func(inc *incident.Incident) error { inc.Declined = true; return nil }); err != nil {
		return false, err
	}
	return true, a.handOff(a.forbidden())
}

// consents asks about the agent that was found, at most once in an attempt.
func (a *attempt) consents(ctx context.Context, preamble string) bool {
	if a.Confirm == nil || a.asked || a.inc.Requested != nil {
		return true
	}
	a.asked = true
	return a.Confirm(ctx, fmt.Sprintf("%s%s will be given %s\nThat spends your own tokens. Repair now?", preamble, a.agent.Name.Title(), a.inc.PromptPath))
}
