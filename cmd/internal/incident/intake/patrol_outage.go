package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// hangTime is how long a Gateway may neither answer nor make progress.
	hangTime = time.Minute
	// restartTime is how long a supervisor that we cannot ask gets to start a Gateway that is gone.
	restartTime = 15 * time.Second
	// shortestHang keeps a tiny checks.outageSec from taking every pause for a hang.
	shortestHang = 3 * time.Second
)

// judgeOutage watches a Gateway that is down for as long as it takes one run to decide. It returns nil if that came up.
func (p *patrol) judgeOutage(ctx context.Context) error {
	cli, limit, down := p.In.Unchecked(p.Program), p.Home.Config.Checks.Outage.Duration(), p.status.Down
	report := cli.InspectService(ctx)
	switch {
	case report.State == service.Restarting && report.Lasted >= statedb.StableAfter:
		return down // one crash is no loop, and its manager is about to start it
	case report.Died():
		return fmt.Errorf("%w: %w", openclaw.ErrDied, down)
	case report.State == service.Stopping:
		return down
	}
	usual := snapshot.Open(p.Home, p.In).StartTime(p.Home.Config.Checks.Timeout.Duration())
	if cli.GatewayProcess(ctx) != nil {
		quiet := min(hangTime, max(limit, shortestHang))
		return cli.Await(ctx, openclaw.Wait{Quiet: quiet, Most: 2 * hangTime, Usual: usual})
	}
	isGone := p.LastBoot != nil && !p.LastBoot.StoppedCleanly() && !p.LastBoot.Starting() && !errors.Is(down, openclaw.ErrNotReady)
	if !isGone || report.State == service.Running || limit < restartTime {
		return down
	}
	err := cli.Await(ctx, openclaw.Wait{Quiet: restartTime, Most: 2 * hangTime, Usual: usual})
	if err != nil && cli.GatewayProcess(ctx) == nil && !errors.Is(err, openclaw.ErrSlow) && !errors.Is(err, openclaw.ErrStopped) {
		return fmt.Errorf("%w: %w", openclaw.ErrDied, down)
	}
	return err
}

// EditTimeLeft is how much longer the config counts as being edited. outage is the config's bound on any wait.
func EditTimeLeft(in *openclaw.Installation, outage time.Duration) time.Duration {
	return min(editTime, outage) - time.Since(in.ConfigWritten()).Abs()
}

// isBeingEdited gives the config's author a minute. It waits out the end of that, rather than lose a whole interval.
func (p *patrol) isBeingEdited(ctx context.Context) bool {
	left := func() time.Duration { return EditTimeLeft(p.In.Reload(), p.Home.Config.Checks.Outage.Duration()) }
	if left() > restartTime {
		return true
	}
	return !osutil.Poll(ctx, restartTime+time.Second, func() bool { return left() <= 0 })
}
