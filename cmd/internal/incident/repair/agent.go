package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// findAgent says why there is no agent to launch, or returns "".
func (a *attempt) findAgent(ctx context.Context) string {
	names, in := agent.ForRepair(a.Options.Agent, a.Home.Config.Repair.Agent, a.options().Grant), a.view.In
	var err error
	if names[0] == agent.Embedded {
		if !a.options().Grant {
			return "the embedded agent runs commands unprompted, so it needs --grant"
		}
		a.agent, err = embedded.Prepare(in, embedded.ForRepair(in, a.view.Program, a.store.Path(a.inc.ID, "conversations")))
		if err == nil {
			return ""
		} else if names = names[1:]; len(names) == 0 {
			return in.Excerpt(err.Error(), 600)
		}
	}
	passedOver := err
	if a.agent, err = agent.Find(ctx, names, a.In.Env); err != nil {
		if passedOver != nil {
			err = fmt.Errorf("%w; %w", err, passedOver)
		}
		return in.Excerpt(err.Error(), 600)
	}
	return ""
}

// grant is the narrowest set of folders in which what fails now can be mended.
func (a *attempt) grant() *agent.Grant {
	in := a.view.In
	// Doctor fails halfway without its cache folder.
	cache := filepath.Join(cmp.Or(in.Env.Get("XDG_CACHE_HOME"), filepath.Join(in.Home, ".cache")), "openclaw")
	grant := &agent.Grant{StateDir: in.StateDir, Writable: []string{cache, filepath.Dir(in.ConfigPath)}}
	if a.missingFiles() || a.inc.Report.Of(check.CLI).Status == check.Fail {
		grant.Writable = append(grant.Writable, a.view.Program.Root)
	}
	return grant
}

// Guard returns the policy for a repair that may write in paths. The first is
// the state folder, and empty ones are ignored.
func Guard(h *home.Home, paths []string, audit string) *guard.Policy {
	return &guard.Policy{
		Dir: paths[0], Scope: slices.DeleteFunc(paths[1:], func(path string) bool { return path == "" }),
		AllowedTools: h.Config.AllowedTools, DeniedPatterns: h.Config.DeniedBashPatterns, Audit: audit,
	}
}

func (a *attempt) runAgent(ctx context.Context) error {
	in, config := a.view.In, a.Home.Config.Repair
	if err := a.change(func(inc *incident.Incident) error {
		inc.LastAttempt().Agent = a.agent.Name
		inc.Note("launching " + a.agent.Name.Title())
		return nil
	}); err != nil {
		return err
	}
	log, err := os.OpenFile(a.store.Path(a.inc.ID, fmt.Sprintf("events-%d.jsonl", len(a.inc.Attempts))), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	a.Tell.Say(event.Progress, a.agent.Name.Title()+" is working...")
	cli := a.repairCLI(ctx)
	turn := agent.Turn{
		Agent: a.agent, Prompt: a.prompt, Dir: a.cli.Dir(), Env: cli.Env(),
		Timeout: config.Timeout.Duration(), Grace: config.Grace.Duration(), Redactor: in.Redactor(), Log: log,
		Stall: a.Home.Config.Turns.Stall.Duration(), ToolStall: a.Home.Config.Turns.ToolStall.Duration(), MaxCostUSD: config.MaxCostUSD,
	}
	if a.options().Grant {
		turn.Grant = a.grant()
		scope := append([]string{turn.Grant.StateDir}, turn.Grant.Writable...)
		own := a.agent.Name == agent.Embedded
		if own { // it takes no grant
			scope = embedded.ForRepair(in, a.view.Program, "").Roots
		}
		turn.Guard = Guard(a.Home, scope, a.store.Path(a.inc.ID, "audit.jsonl"))
		turn.Guard.KeepServices = own || cli.LeaveService
	}
	if a.agent.Name == agent.Embedded {
		turn.Timeout = min(turn.Timeout, embedded.TurnLimit)
	}
	var recordErr error
	turn.OnTurn = func(s agent.Supervised) {
		recordErr = a.change(func(inc *incident.Incident) error {
			inc.LastAttempt().Turn = s.Record()
			return nil
		})
	}
	turn.Veto = func(r agent.Result) bool {
		// A probe would give the embedded agent its allowance of tool calls anew.
		spent := a.agent.Name == agent.Embedded && strings.HasPrefix(r.Evidence[0], "it used up its ")
		return spent || recordErr != nil
	}
	s, err := agent.Supervise(ctx, a.lease, turn)
	if len(s.Turns) == 0 {
		return fmt.Errorf("%s could not be launched: %w", a.agent.Name.Title(), err)
	}
	a.sayTurns(s)
	return errors.Join(err, recordErr)
}

// sayTurns tells how the turn ended, and then how its last post-mortem did.
func (a *attempt) sayTurns(s agent.Supervised) {
	summary := a.agent.Name.Title() + ": " + s.Turns[0].Summary()
	if probes := len(s.Turns) - 1; probes > 0 {
		summary += fmt.Sprintf("; post-mortem %d: %s", probes, s.Last.Summary())
	}
	if s.Last.Outcome == agent.Denied && a.options().Grant {
		summary += ", even with --grant"
	} else if s.Last.Outcome == agent.Denied {
		summary += "; --grant adds the permissions that a repair needs"
	}
	a.say(summary)
	if s.CostCapped && !s.Last.CostCapped {
		a.say("repair.maxCostUsd left no room for a post-mortem")
	}
	if s.CostUnknown && a.Home.Config.Repair.MaxCostUSD > 0 {
		a.say("repair.maxCostUsd could not be applied, as the agent's cost is unknown")
	}
}
