package openclaw

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// How a wait for the Gateway can end.
var (
	ErrStopped = errors.New("its service was stopped")
	ErrDied    = errors.New("its process has ended")
	ErrHung    = errors.New("its process is alive, and makes no progress")
	ErrSlow    = errors.New("it is still starting")
)

const (
	// StartCap is the longest that any start is waited for, unless starts on this host have come near it.
	StartCap = 30 * time.Minute
	// stallTime is how long a start may show no progress, once it has had its usual time.
	stallTime = 30 * time.Second

	// In a second, an idle process uses less CPU and makes fewer reads than these.
	idleCPU, idleReads = 0.02, 50
)

// sightings are what this process has learnt of the Gateway. They outlast a Reload.
type sightings struct {
	ready  atomic.Int64 // when it was last seen ready, in Unix milliseconds
	isHung atomic.Bool
}

// SawReady notes that the Gateway was ready at a time.
func (in *Installation) SawReady(t time.Time) {
	in.seen.ready.Store(max(in.seen.ready.Load(), t.UnixMilli()))
}

// IsHung reports that the last wait found the Gateway hung, and that it has not answered since.
func (in *Installation) IsHung() bool { return in.seen.isHung.Load() }

// GatewayProcess finds the Gateway by its lock or, before it has taken that, through its service. It may be nil.
func (c CLI) GatewayProcess(ctx context.Context) *process.Process {
	pid := c.In.lockHolder()
	if s := c.In.Service(); pid == 0 && s != nil && !c.In.Commands().IsSet() {
		pid = s.PID(ctx, c.query)
	}
	if pid == 0 {
		return nil
	}
	return &process.Process{Pid: int32(pid)}
}

// A pulse follows the progress of a Gateway that is not ready. It goes by the monotonic clock, which stops while the host sleeps.
type pulse struct {
	cli CLI
	// cpuAllowance is the CPU time that a start may use. A busy host makes a start longer, and no dearer.
	cpuAllowance time.Duration

	process         *process.Process
	sampled, lastAt time.Time // of the last sample, and of the last progress
	cpu             float64
	reads           uint64
	files, state    string
	wasReady        bool // this process, so it is not starting
}

// quietFor takes a sample, and says how long there has been no progress.
func (p *pulse) quietFor(ctx context.Context) time.Duration {
	in, seconds := p.cli.In, time.Since(p.sampled).Seconds()
	files, state := osutil.Stamp(in.LogFiles()...), in.StateStamp()
	for _, db := range in.CoreDatabases() {
		if db.Kind != statedb.StateDatabase {
			files += db.Stamp()
		}
	}
	// A thread of its own renews the Gateway's lease, even while the Gateway is blocked.
	isProgress := files != p.files || (state != p.state && !in.StateDatabase().LastWroteLease(ctx))
	p.state = state
	p.files, p.sampled = files, time.Now()
	p.process = p.cli.GatewayProcess(ctx)
	if p.process != nil {
		cpu, reads := p.cpu, p.reads
		if times, err := p.process.TimesWithContext(ctx); err == nil {
			p.cpu = times.User + times.System
		}
		if io, err := p.process.IOCountersWithContext(ctx); err == nil {
			p.reads = io.ReadCount
		}
		created, _ := p.process.CreateTimeWithContext(ctx) // unknown counts as long ago
		p.wasReady = created > 0 && in.seen.ready.Load() >= created
		isStarting := in.seen.ready.Load() < created && time.Since(time.UnixMilli(created)) < StartCap
		computes := p.cpu-cpu > idleCPU*seconds && p.cpu < p.cpuAllowance.Seconds()
		isProgress = isProgress || (isStarting && (computes || float64(p.reads)-float64(reads) > idleReads*seconds))
	}
	if isProgress || p.lastAt.IsZero() {
		p.lastAt = time.Now()
	}
	return time.Since(p.lastAt)
}

// A Wait says how long the Gateway is waited for: at least Least and at most Most, and between them until it has been Quiet.
type Wait struct {
	Least, Quiet, Most time.Duration
	// Usual is what a start may take on this host when that is idle.
	Usual time.Duration
}

// AwaitReady waits for limit, and then for as long as the start makes progress. With no limit it only asks.
func (c CLI) AwaitReady(ctx context.Context, limit time.Duration) error {
	if limit <= 0 {
		return c.In.Gateway().Ready(ctx)
	}
	return c.Await(ctx, Wait{Least: limit, Quiet: min(limit, stallTime), Most: max(StartCap, 5*limit), Usual: max(limit, 2*time.Minute)})
}

// Await returns nil once the Gateway is ready. It gives up at once if the service manager says that it has ended.
func (c CLI) Await(ctx context.Context, w Wait) (err error) {
	began, p := time.Now(), pulse{cli: c, cpuAllowance: w.Usual}
	verdict := ErrSlow
	osutil.Poll(ctx, w.Most, func() bool {
		gateway := c.In.Gateway()
		if err = gateway.Ready(ctx); err == nil || time.Since(p.sampled) < time.Second {
			return err == nil
		}
		state, isQuiet := c.ServiceState(ctx), p.quietFor(ctx) >= w.Quiet
		switch answers := errors.Is(err, ErrNotReady) || errors.Is(err, ErrForeign); {
		case state == service.Stopped:
			verdict = ErrStopped
		case slices.Contains([]service.State{service.Restarting, service.GivenUp}, state):
			verdict = ErrDied
		case time.Since(began) < w.Least:
		case answers && (isQuiet || gateway.hasStarted(ctx)):
			verdict = nil
		case isQuiet && p.process == nil:
			verdict = nil
		case isQuiet:
			verdict = ErrHung
		case p.wasReady && time.Since(began) >= w.Least+w.Quiet*3/2:
			verdict = nil // something writes, which leaves it unclear. Only a start gets longer.
		}
		return !errors.Is(verdict, ErrSlow)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil || verdict == nil:
		return err
	}
	c.In.seen.isHung.Store(errors.Is(verdict, ErrHung))
	return fmt.Errorf("%w: %w", verdict, err)
}

// endIfHung kills a Gateway that was told to stop, once it has made no progress for a while. It returns when ctx ends.
func (c CLI) endIfHung(ctx context.Context, usual time.Duration) {
	p, patience := pulse{cli: c, cpuAllowance: usual}, stallTime/3
	if c.In.IsHung() {
		patience = time.Second
	}
	osutil.Poll(ctx, service.StopLimit, func() bool {
		if time.Since(p.sampled) < time.Second || p.quietFor(ctx) < patience || p.process == nil {
			return false
		}
		return p.process.KillWithContext(ctx) == nil
	})
}
