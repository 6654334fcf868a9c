package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

func (h *repairRun) mustAsk() bool {
	return h.runner.Confirm != nil && !h.asked && h.inc.Requested == nil
}

// readyAgent finds the agent that a repair would launch, and asks whoever is at the terminal. It says why none may run.
func (h *repairRun) readyAgent(ctx context.Context, isNext bool) reason {
	// A remedy may change which agent can run.
	if h.agent.Name == "" || len(h.Steps) > 0 {
		var err error
		if h.agent, err = h.chooseAgent(ctx, h.options); err != nil {
			h.fault = h.View.In.Excerpt(err.Error(), 600)
			return noAgent
		}
	}
	if !h.mustAsk() {
		return none
	}
	question := fmt.Sprintf("%s will be given %s\nThat spends your own tokens. Repair now?", h.agent.Name.Title(), h.inc.PromptPath)
	if !isNext {
		question = "If OpenClaw's own repair commands are not enough, " + question
	}
	h.asked = true
	if !h.runner.Confirm(ctx, question) {
		return declinedAgent
	}
	return none
}

func (h *repairRun) chooseAgent(ctx context.Context, options Options) (agent.Agent, error) {
	in := h.View.In
	names := agent.ForRepair(options.Agent, h.Home.Config.Repair.Agent, options.Grant)
	if names[0] != agent.Embedded {
		return registry.Find(ctx, names, in.Env)
	}
	if !options.Grant {
		return agent.Agent{}, errors.New("the embedded agent runs commands unprompted, so it needs --grant")
	}
	conversations := h.store.Path(h.inc.ID, "conversations")
	found, embeddedErr := embedded.Prepare(in, embedded.ForRepair(in, h.View.Program, conversations))
	if embeddedErr == nil || len(names) == 1 {
		return found, embeddedErr
	}
	found, err := registry.Find(ctx, names[1:], in.Env)
	if err != nil {
		err = fmt.Errorf("%w; %w", err, embeddedErr)
	}
	return found, err
}

// grant is the narrowest set of folders in which what fails now can be mended.
func (h *repairRun) grant() *agent.Grant {
	in := h.View.In
	// Doctor fails halfway without its cache folder.
	cache := filepath.Join(cmp.Or(in.Env.Get("XDG_CACHE_HOME"), filepath.Join(in.Home, ".cache")), "openclaw")
	grant := &agent.Grant{StateDir: in.StateDir, Writable: []string{cache, filepath.Dir(in.ConfigPath)}}
	if report := h.inc.Report; report.Host.MissingFiles() || report.Fails(check.CLI) || h.shown.Cause == cause.MissingModule {
		grant.Writable = append(grant.Writable, h.View.Program.Root)
	}
	return grant
}

func (h *repairRun) runAgent(ctx context.Context) error {
	h.agentBegan, h.stepsBeforeAgent = time.Now(), len(h.Steps)
	if err := h.change(func(inc *incident.Incident) error {
		inc.LastAttempt().Agent = h.agent.Name
		inc.Note("launching " + h.agent.Name.Title())
		return nil
	}); err != nil {
		return err
	}

	var recordErr error
	job := AgentJob{
		Agent: h.agent, Prompt: h.prompt, LeaveService: h.options.NoRestart || h.gateway.staysStopped,
		LogPath: h.store.Path(h.inc.ID, fmt.Sprintf("events-%d.jsonl", len(h.inc.Attempts))),
		OnTurn: func(s agent.Supervised) {
			recordErr = h.change(func(inc *incident.Incident) error {
				inc.LastAttempt().Turn = s.Record()
				return nil
			})
		},
		Veto: func(r agent.Result) bool {
			// A probe would give the embedded agent its allowance of tool calls anew.
			return r.OutOfToolCalls || recordErr != nil
		},
	}
	if h.options.Grant {
		job.Grant = h.grant()
	}
	h.Tell.Say(event.Progress, h.agent.Name.Title()+" is working...")
	s, err := h.RunAgent(ctx, job)
	if len(s.Turns) > 0 {
		h.noteTurns(s, h.options)
	}
	return errors.Join(err, recordErr)
}

// noteTurns says how the turn ended, and then how its last post-mortem did.
func (h *repairRun) noteTurns(s agent.Supervised, options Options) {
	summary := h.agent.Name.Title() + ": " + s.Turns[0].Summary()
	if probes := len(s.Turns) - 1; probes > 0 {
		summary += fmt.Sprintf("; post-mortem %d: %s", probes, s.Last.Summary())
	}
	if s.Last.Outcome == agent.Denied && options.Grant {
		summary += ", even with --grant"
	} else if s.Last.Outcome == agent.Denied {
		summary += "; --grant adds the permissions that a repair needs"
	}
	h.note(summary)
	if s.CostCapped && !s.Last.CostCapped {
		h.note("repair.maxCostUsd left no room for a post-mortem")
	}
	if s.CostUnknown && h.Home.Config.Repair.MaxCostUSD > 0 {
		h.note("repair.maxCostUsd could not be applied, as the agent's cost is unknown")
	}
}
