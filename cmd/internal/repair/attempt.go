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
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/check"
	"github.com/clawtriage/clawtriage/cmd/internal/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
)

// handle checks a claimed incident, and makes its attempt if one is allowed.
func (h *handoff) handle(ctx context.Context, lease *claims.Lease) error {
	if err := h.check(ctx, h.request(ctx)); err != nil {
		return err
	}
	// The checks take a while, in which an update may have begun or failed.
	if err := h.refresh(ctx); err != nil {
		return err
	}
	if who := h.liveWork(ctx); who != "" {
		return h.wait(who)
	}
	if h.nothingLeft() {
		return h.apply(incident.Resolve, h.inc.Standing())
	}
	if h.view.Newest.Supersedes(h.inc) {
		return errors.Join(h.apply(incident.Requeue, "a newer failure came"), h.apply(incident.Supersede, h.view.Newest.Reason()))
	}
	if why := h.obstacle(ctx); why != "" {
		return h.handOff(why)
	}
	a := &attempt{handoff: h, lease: lease, tried: map[cause.Remedy]bool{}}
	if a.nextRemedy(ctx) == nil {
		if why := a.findAgent(ctx); why != "" {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return h.handOff(why)
		}
	}
	if declined, err := a.declined(ctx); declined || err != nil {
		return err
	}
	return a.run(ctx)
}

// An attempt is the remedies and then, if a check still fails, one agent.
type attempt struct {
	*handoff
	lease *claims.Lease
	tried map[cause.Remedy]bool // the remedies that have run
	agent agent.Agent
	asked bool     // the user has been asked about the agent
	story []string // what happened, for the incident's reason
}

func (a *attempt) run(ctx context.Context) error {
	configCopy, err := CopyConfig(a.In, a.store.Path(a.inc.ID, fmt.Sprintf("openclaw.before-%d.json", len(a.inc.Attempts)+1)))
	if err != nil {
		return a.handOff("the config could not be copied first: " + a.view.In.Excerpt(err.Error(), 300))
	}
	// Nothing launches until the count is durable, so a crash earns no extra attempt.
	if err := a.lease.CountAttempt(ctx); err != nil {
		return err
	}
	if err := a.change(func(inc *incident.Incident) error {
		inc.Attempts = append(inc.Attempts, incident.Attempt{
			Claim: a.lease.ID(), Started: time.Now().UTC(), Version: inc.Report.Version, ConfigCopy: configCopy,
		})
		return nil
	}); err != nil {
		return err
	}

	guarded, stop := a.cancelOnServiceStop(ctx)
	checked, err := a.work(guarded)
	serviceStopped := errors.Is(context.Cause(guarded), errServiceStopped)
	stop()
	switch {
	case errors.Is(err, keeper.ErrUnproven), errors.Is(err, claims.ErrFenced):
		a.say(fmt.Sprintf("its processes could not be proven gone, so claim %s is fenced", a.lease.ID()))
	case serviceStopped:
		a.say("cancelled: " + errServiceStopped.Error())
		a.serviceStopped = true
	case ctx.Err() != nil:
		a.say("clawtriage was told to stop")
	case err != nil:
		a.say(a.view.In.Excerpt(err.Error(), 300))
	}
	how := strings.Join(a.story, "; ")
	if checked {
		return a.record(true, how)
	}
	return a.conclude(ctx, how)
}

func (a *attempt) say(what string) { a.story = append(a.story, what) }

// work reports whether the incident's checks were made after the last thing it ran.
func (a *attempt) work(ctx context.Context) (checked bool, err error) {
	for r := a.nextRemedy(ctx); r != nil; r = a.nextRemedy(ctx) {
		if err := a.runRemedy(ctx, r); err != nil {
			return false, err
		}
		if err := a.recheckAfterChange(ctx, r.restarts); err != nil {
			return false, err
		}
		if a.inc.Report.Status() != check.Fail {
			return true, nil
		}
		if who := a.liveWork(ctx); who != "" {
			a.say("went no further, as " + who)
			return true, nil
		}
	}
	if a.agent.Name == "" {
		if why := a.beyondRepair(ctx); why != "" {
			a.say(why)
			return true, nil
		}
		if why := a.findAgent(ctx); why != "" {
			a.say(why)
			return true, nil
		}
		if !a.consents(ctx, "") {
			a.say("you declined the agent")
			return true, nil
		}
	}
	if err := a.runAgent(ctx); err != nil || !a.Home.Config.Repair.Remedies {
		return false, err
	}
	// An agent may have mended the fault and had no way to restart the Gateway.
	if err := a.recheckAfterChange(ctx, false); err != nil {
		return false, err
	}
	if r := a.fit(ctx, cause.GatewayRestart); r != nil {
		return false, a.runRemedy(ctx, r)
	}
	return true, nil
}

// findAgent says why there is no agent to launch, or returns "". With --grant
// and no agent named, the embedded one comes first.
func (a *attempt) findAgent(ctx context.Context) string {
	configured, _ := agent.Parse(a.Home.Config.Repair.Agent) // "" if none is named
	named, in := cmp.Or(a.Options.Agent, configured), a.view.In
	if named == agent.Embedded && !a.options().Grant {
		return "the embedded agent runs commands unprompted, so it needs --grant"
	}
	var err error
	if named == agent.Embedded || named == "" && a.options().Grant {
		a.agent, err = embedded.Prepare(in, embedded.ForRepair(in, a.view.Program, a.store.Path(a.inc.ID, "conversations")))
		if err == nil {
			return ""
		} else if named != "" {
			return in.Excerpt(err.Error(), 600)
		}
	}
	passedOver, names := err, []agent.Name{agent.Claude, agent.Codex}
	if named != "" {
		names = []agent.Name{named}
	}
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

	a.Tell.Say(news.Progress, a.agent.Name.Title()+" is working...")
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
