package check

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"
)

// checkTurns judges the turns since the start of a Gateway that serves. With none, it blocks nothing.
func (c *checker) checkTurns(ctx context.Context) {
	status := c.In.Gateway().Readiness(ctx)
	if !c.Turns || status.Down != nil || c.report.Of(Gateway).Status != Pass {
		return
	}
	turns, err := c.In.ReadTurns(ctx, time.Now().Add(-status.Uptime))
	login := ""
	if provider := c.In.LacksLogin(ctx); provider != "" {
		login = "; no key or login for " + provider + " was found"
	}
	switch trouble := turns.Trouble(); {
	case trouble != "":
		c.add(Turns, Fail, trouble+login)
	case turns.HasAnswered():
		c.add(Turns, Pass, "it last answered "+humanize.Time(turns.Answered))
	case c.NeedsAnswer:
		c.add(Turns, Unknown, "no turn has ended since the Gateway started, and the next will show whether it answers")
	case err != nil:
		c.add(Turns, Skipped, "the turns could not be read: "+err.Error())
	default:
		c.add(Turns, Skipped, "none since the Gateway started"+login)
	}
}

// checkCommand runs the user's own check, of a Gateway that serves.
func (c *checker) checkCommand(ctx context.Context) {
	if len(c.Command) == 0 || c.report.Of(Gateway).Status != Pass {
		return
	}
	argv := c.cli.ManagerArgv(c.Command...)
	if argv == nil {
		c.add(Command, Unknown, "checks.command: "+c.Command[0]+" was not found")
		return
	}
	switch out, err := c.cli.Exec(ctx, nil, c.Limit, time.Second, argv); {
	case err != nil:
		c.add(Command, Unknown, "checks.command: "+err.Error())
	case out.ExitCode != 0 || out.Signal != "":
		c.add(Command, Fail, "checks.command: "+out.Complaint())
	default:
		c.add(Command, Pass, "checks.command exits 0")
	}
}
