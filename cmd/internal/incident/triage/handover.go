package triage

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
)

// HandOver starts an agent on this terminal, under the claim, and returns its
// exit code. With a captured failure it does not wait for Doctor or the zip.
// Unless ctx ended, the case's files are saved even beside an error.
func (c *Case) HandOver(ctx context.Context, found agent.Agent) (exitCode int, err error) {
	if c.Failure != nil {
		c.save(ctx, false)
	} else if err := c.Collect(ctx); err != nil {
		return 0, err
	}
	if err := c.claim(ctx); err != nil {
		return 0, err
	}
	defer c.release(ctx)

	dir, err := os.Getwd()
	if err != nil {
		dir = c.worker.View.In.Home
	}
	starting := "Starting " + agent.InteractiveTitle(found.Name)
	if c.Diagnosis != nil {
		starting += " on the likely cause, " + string(c.Diagnosis.Cause)
	}
	if c.PromptPath != "" {
		starting += ". The prompt is " + c.PromptPath
	}
	c.say(event.Remark, starting)
	if caveat := agent.InteractiveCaveat(found.Name); caveat != "" {
		c.say(event.Warning, caveat)
	}
	// Ctrl-C is the agent's business.
	attended, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := ctx.Err(); err != nil { // a signal that came before attended could hear it
		return 0, err
	}
	return agent.RunInteractive(attended, c.worker.Lease, agent.Session{
		Agent: found, Prompt: c.prompt, PromptPath: c.PromptPath, Dir: dir, Env: c.worker.CLI.UserEnv(),
	})
}
