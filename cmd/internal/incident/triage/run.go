package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/queue"
)

// runLimit bounds a run of the embedded agent with its checks.
const runLimit = 10 * time.Minute

// ErrOutOfTime means that a run ended at a time limit, without the checks passing.
var ErrOutOfTime = errors.New("time ran out")

// ErrNoAgent means that the embedded agent cannot work on this installation.
var ErrNoAgent = errors.New("the embedded agent cannot run")

// Run has the embedded agent repair the installation, under the claim. It
// returns nil only if the checks then pass, whatever the agent says.
func (c *Case) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	err := c.run(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w after %s", ErrOutOfTime, runLimit)
	}
	return err
}

func (c *Case) run(ctx context.Context) error {
	lease, release, err := c.claim(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := c.collect(ctx); err != nil {
		return err
	}
	c.save(ctx, true)
	before := *c.Report
	c.tell.Say(event.Remark, "Before: "+standing(before))
	if c.Failure == nil && before.Of(check.CLI).Status != check.Fail && before.Of(check.Doctor).Status != check.Fail {
		c.tell.Say(event.Remark, "No error and no recorded failure, so no model was called.")
		return verdict(before)
	}

	result, err := c.turn(ctx, lease)
	if err != nil {
		return err
	}
	c.tell.Say(event.Progress, "Checking the installation...")
	if view, _ := intake.Look(c.home, c.view.In.Reload()); view != nil {
		c.view = view
	}
	req := c.request(ctx)
	if c.Failure == nil || c.Failure.Result.Before.Version == "" {
		req.Floor = before.Version
	}
	after, _ := check.Run(ctx, req)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.Report = &after
	c.tell.Say(event.Remark, "After: "+standing(after))
	if err = verdict(after); err != nil && result.Outcome == agent.TimedOut {
		return fmt.Errorf("%w, and %w", ErrOutOfTime, err)
	}
	if err == nil && c.Failure != nil && c.Failure.Kind == openclaw.UpdateFailure {
		c.tell.Say(event.Remark, "The checks pass. A repair does not complete the update: run it again if you still want it.")
	}
	return err
}

// turn returns no error only once the agent's processes are proven gone.
func (c *Case) turn(ctx context.Context, lease *claims.Lease) (agent.Result, error) {
	in, dir := c.view.In, c.home.Path("triage", c.stamp)
	options := embedded.ForRepair(in, c.view.Program, dir)
	found, err := embedded.Prepare(in, options)
	if err != nil {
		return agent.Result{}, fmt.Errorf("%w: %s", ErrNoAgent, in.Excerpt(err.Error(), 1000))
	}
	configCopy, err := repair.CopyConfig(in, filepath.Join(dir, "openclaw.before.json"))
	if err != nil {
		return agent.Result{}, fmt.Errorf("the config could not be copied first: %w", err)
	}
	if configCopy != "" {
		c.tell.Say(event.Remark, "The config is saved as "+configCopy)
	}
	logPath := filepath.Join(dir, "events.jsonl")
	if err := queue.WriteFile(logPath, nil); err != nil {
		return agent.Result{}, err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return agent.Result{}, err
	}
	defer log.Close()

	policy := repair.Guard(c.home, options.Roots, filepath.Join(dir, "audit.jsonl"))
	policy.KeepServices = true
	cli := c.cli
	cli.LeaveService = true
	c.tell.Say(event.Progress, "The embedded agent is working...")
	result, err := agent.Run(ctx, lease, agent.Turn{
		Agent: found, Prompt: c.prompt, Dir: cli.Dir(), Env: cli.Env(), Redactor: in.Redactor(), Log: log, Guard: policy,
		Timeout: min(embedded.TurnLimit, c.home.Config.Repair.Timeout.Duration()), Grace: c.home.Config.Repair.Grace.Duration(),
		Stall: c.home.Config.Turns.Stall.Duration(), ToolStall: c.home.Config.Turns.ToolStall.Duration(),
		MaxCostUSD: c.home.Config.Repair.MaxCostUSD,
		OnEvent: func(e agent.Event) {
			if e.Kind == agent.KindToolStart || e.Kind == agent.KindDenied {
				c.tell.Say(event.Remark, fmt.Sprintf("  %s %s", map[agent.Kind]string{agent.KindToolStart: e.Tool, agent.KindDenied: "refused:"}[e.Kind], in.Excerpt(e.Text, 160)))
			}
		},
	})
	if result.Outcome != "" && result.Outcome != agent.Replied {
		c.tell.Say(event.Remark, "The turn ended: "+result.Summary())
	}
	if c.home.Config.Repair.MaxCostUSD > 0 && result.Worked && result.Usage.CostUSD == nil {
		c.tell.Say(event.Remark, "repair.maxCostUsd could not be applied, as the model's cost is unknown.")
	}
	if result.Replied {
		said := embedded.ParseResult(result.Reply)
		c.tell.Say(event.Remark, fmt.Sprintf("The agent's own account (%s): %s", cmp.Or(string(said.Status), "no status given"), said.Summary))
	}
	return result, errors.Join(err, ctx.Err())
}

func standing(r check.Report) string {
	if failing := r.With(check.Fail); len(failing) > 0 {
		return r.Health() + " (" + failing[0].Detail + ")"
	}
	return r.Health()
}

func verdict(r check.Report) error {
	if r.Status() != check.Pass {
		return errors.New("the checks do not pass")
	}
	return nil
}
