package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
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
	claimErr := c.claim(ctx)
	if claimErr != nil && !errors.Is(claimErr, errNoClaim) {
		return claimErr
	}
	defer c.release(ctx)
	if err := c.collect(ctx); err != nil {
		return err
	}
	c.save(ctx, true)
	if claimErr != nil {
		return fmt.Errorf("%w. The prompt is %s", claimErr, cmp.Or(c.PromptPath, "not saved"))
	}
	before := *c.Report
	c.say(event.Remark, "Before: "+describe(before))
	if c.Failure == nil && before.Of(check.CLI).Status != check.Fail && before.Of(check.Doctor).Status != check.Fail {
		c.say(event.Remark, "No error and no recorded failure, so no model was called.")
		return verdict(before)
	}

	result, err := c.turn(ctx)
	if err != nil {
		return err
	}
	w := c.worker
	if view, err := intake.Look(w.Home, w.View.In.Reload()); err == nil {
		w.See(view)
	}
	after, err := w.Prove(ctx, c.pending(w.RecheckRequest(ctx, c.inc, before.Version)), w.WorkedBefore())
	if err != nil {
		return err
	}
	c.Report = &after
	c.say(event.Remark, "After: "+describe(after))
	if err = verdict(after); err != nil && result.Outcome == agent.TimedOut {
		return fmt.Errorf("%w, and %w", ErrOutOfTime, err)
	}
	if err == nil && c.Failure != nil && c.Failure.Kind == openclaw.UpdateFailure {
		c.say(event.Remark, "The checks pass. A repair does not complete the update: run it again if you still want it.")
	}
	return err
}

// turn returns no error only once the agent's processes are proven gone.
func (c *Case) turn(ctx context.Context) (agent.Result, error) {
	w := c.worker
	in, dir := w.View.In, w.Home.Path("triage", c.stamp)
	found, err := embedded.Prepare(in, embedded.ForRepair(in, w.View.Program, dir))
	if err != nil {
		return agent.Result{}, fmt.Errorf("%w: %s", ErrNoAgent, in.Excerpt(err.Error(), 1000))
	}
	configCopy, err := repair.CopyConfig(in, filepath.Join(dir, "openclaw.before.json"))
	if err != nil {
		return agent.Result{}, fmt.Errorf("the config could not be copied first: %w", err)
	}
	if configCopy != "" {
		c.say(event.Remark, "The config is saved as "+configCopy)
	}
	c.say(event.Progress, "The embedded agent is working...")
	s, err := w.RunAgent(ctx, repair.AgentJob{
		Agent: found, Prompt: c.prompt, LogPath: filepath.Join(dir, "events.jsonl"), LeaveService: true,
		OnEvent: c.sayToolCall,
		Veto:    func(agent.Result) bool { return true }, // it gets one turn, and no post-mortem
	})
	c.sayResult(s.Last)
	return s.Last, errors.Join(err, ctx.Err())
}

func (c *Case) sayToolCall(e agent.Event) {
	switch e.Kind {
	case agent.KindToolStart:
		c.say(event.Remark, "  "+e.Tool+" "+c.worker.View.In.Excerpt(e.Text, 160))
	case agent.KindDenied:
		c.say(event.Remark, "  refused: "+c.worker.View.In.Excerpt(e.Text, 160))
	}
}

func (c *Case) sayResult(r agent.Result) {
	if r.Outcome != "" && r.Outcome != agent.Replied {
		c.say(event.Remark, "The turn ended: "+r.Summary())
	}
	if c.worker.Home.Config.Repair.MaxCostUSD > 0 && r.Worked && r.Usage.CostUSD == nil {
		c.say(event.Remark, "repair.maxCostUsd could not be applied, as the model's cost is unknown.")
	}
	if r.Replied {
		said := embedded.ParseResult(r.Reply)
		status := cmp.Or(string(said.Status), "no status given")
		c.say(event.Remark, fmt.Sprintf("The agent's own account (%s): %s", status, said.Summary))
	}
}

func describe(r check.Report) string {
	if failing := r.With(check.Fail); len(failing) > 0 {
		return r.Summary() + " (" + failing[0].Detail + ")"
	}
	return r.Summary()
}

func verdict(r check.Report) error {
	if r.Status() != check.Pass {
		return errors.New("the checks do not pass")
	}
	return nil
}
