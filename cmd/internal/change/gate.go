package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
)

// A gate is the only way by which the Gateway is stopped and started.
type gate struct {
	openclaw.Control
	site *Site
}

func (s *Site) gate() gate {
	return gate{openclaw.Control{CLI: s.CLI, Lease: s.Lease, Patience: s.StartTime()}, s}
}

// StartTime is how long a start may take on this host without showing progress.
func (s *Site) StartTime() time.Duration {
	return s.Snapshots().StartTime(s.Home.Config.Checks.Timeout.Duration())
}

// Stop stops the Gateway for a change that is no step of its own.
func (s *Site) Stop(ctx context.Context) error { return s.gate().Stop(ctx) }

// IsStopping reports that a stop of the service is our own. Any goroutine may call it.
func (s *Site) IsStopping() bool { return s.stopped.Load() }

func (g gate) Stop(ctx context.Context) error {
	g.site.stopped.Store(true)
	return g.Control.Stop(ctx)
}

// Start holds back code that cannot read the state, and a config that is not whole. OpenClaw would
// replace that by an older one of its own. A Gateway that does not become ready is left to the checks.
func (g gate) Start(ctx context.Context) error {
	in := g.CLI.In.Reload()
	if err := in.CheckReads(ctx, in.GatewayProgram(in.Locate(g.CLI.Program)).Package()); err != nil {
		return fmt.Errorf("%w, as %w", snapshot.ErrHeld, err)
	}
	if syntax, ok := errors.AsType[*json5.SyntaxError](in.Config().Err); ok {
		return fmt.Errorf("%w, as its config does not parse: %w", snapshot.ErrHeld, syntax)
	}
	defer g.site.stopped.Store(false)
	err := g.Control.Start(ctx)
	if _, failedToRun := errors.AsType[*openclaw.CommandError](err); failedToRun || errors.Is(err, openclaw.ErrStopped) {
		return err
	}
	return ctx.Err()
}

// heldFor is how long a Gateway that we left stopped counts as meant to run. Some releases record no starts.
const heldFor = 48 * time.Hour

// LeftStopped reports that one of our steps left the Gateway stopped, and that it has not been started since.
func (s *Site) LeftStopped(last *statedb.Boot) bool {
	history, _ := s.Snapshots().History() // without a record the stop counts as the user's, which is the safe side
	for _, step := range history {
		if step.Outcome != "" || step.Start {
			startedSince := last != nil && last.Started.After(step.Started)
			return step.Outcome == snapshot.Held && !startedSince && time.Since(step.Started).Abs() < heldFor
		}
	}
	return false
}

// sharers are the other profiles whose package a step replaces.
func (s *Site) sharers(ctx context.Context, step *snapshot.Restore) []*openclaw.Installation {
	if step.Before.Version == step.After.Version {
		return nil
	}
	return s.CLI.In.OtherProfiles(ctx, step.Before.Root, step.After.Root)
}

// restartSharers restarts each of their Gateways that runs the version which has gone. It would fail to load its next file.
func (s *Site) restartSharers(ctx context.Context, step *snapshot.Restore) (err error) {
	for _, other := range s.sharers(ctx, step) {
		gateway := other.Gateway()
		if step.Step != snapshot.Done || !step.Start || !gateway.Answers(ctx) || gateway.Version(ctx) == step.After.Version {
			continue
		}
		theirs := &Site{Home: s.Home, CLI: other.Unchecked(other.Locate(s.CLI.Program)), Lease: s.Lease}
		fault := theirs.gate().Stop(ctx)
		if fault == nil {
			fault = theirs.gate().Start(context.WithoutCancel(ctx))
		}
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("the Gateway of %s could not be restarted: %v", other.StateDir, fault))
		}
	}
	return err
}

// Overhear is [openclaw.Control.Overhear]. It passes no gate, as it starts only what the manager has been starting.
func (s *Site) Overhear(ctx context.Context) string { return s.gate().Overhear(ctx) }
