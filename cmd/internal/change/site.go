// Package change makes, undoes and proves changes to an installation, under its claim.
// A repair, a restore by hand and an update all go through it.
//
// Apply stores a plan as a step, makes the change, and starts the Gateway through the gate. Prove judges
// the result. The stored steps are the memory of what was tried, from which Resume ends a run that was cut short.
package change

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// A Site is an installation that one process works on.
type Site struct {
	Home  *home.Home
	CLI   openclaw.CLI  // with the Node that the last checks found to work
	Lease *claims.Lease // nil while it has no claim
	// Say is told what is being waited for. Output, if set, is given each line that a program prints. Both are redacted.
	Say, Output func(string)
	// Steps are those that it has applied, oldest first.
	Steps []snapshot.Restore

	stopped atomic.Bool
}

// Claim takes the claim on the state folder and the package. attempts is how many subject has had.
func (s *Site) Claim(ctx context.Context, subject string, attempts int) (err error) {
	in := s.CLI.In
	req := claims.Request{Installation: in.Name(), Resources: []string{in.StateDir}, Subject: subject, Attempts: attempts}
	if root := s.CLI.Program.Root; root != "" {
		req.Resources = append(req.Resources, root)
	}
	s.Lease, err = s.Home.Acquire(ctx, req)
	return err
}

// Reserve extends the claim to other homes. Call it before the first change.
func (s *Site) Reserve(ctx context.Context) error {
	return s.Home.Reserve(ctx, s.Lease, s.CLI.In.StateDir)
}

// Release gives the claim back, if there is one.
func (s *Site) Release(ctx context.Context, reason string) error {
	if s.Lease == nil {
		return nil
	}
	return s.Home.Release(ctx, s.Lease, reason)
}

// WithClaim does work under the claim, unless OpenClaw is updating.
func (s *Site) WithClaim(ctx context.Context, subject string, work func() error) error {
	if err := s.RequireNoUpdate(ctx); err != nil {
		return err
	}
	if err := s.Claim(ctx, subject, 0); err != nil {
		if conflict, ok := errors.AsType[*claims.ConflictError](err); ok && !conflict.Live() {
			return fmt.Errorf("%w; %s", err, HowToLift(conflict.Claim))
		}
		return err
	}
	return errors.Join(work(), s.Release(ctx, subject+" ended"))
}

// HowToLift advises on a claim that cannot be proven to have ended.
func HowToLift(c claims.Claim) string {
	return "once nothing of it is running, lift it with: clawtriage debug release " + string(c.ID)
}

var errUpdating = errors.New("wait for it to end")

// RequireNoUpdate fails while an updater, a package manager or Doctor is verifiably at work.
func (s *Site) RequireNoUpdate(ctx context.Context) error {
	state, _ := s.CLI.In.ReadState(ctx) // its lease is read in any case
	if busy := s.CLI.In.Busy(ctx, s.CLI.Program, state.Runs); busy != nil && busy.Live {
		return fmt.Errorf("%s; %w", busy.Reason, errUpdating)
	}
	return nil
}

// IsOthersWork reports an error that says only that another process is verifiably at work.
func IsOthersWork(err error) bool {
	conflict, conflicts := errors.AsType[*claims.ConflictError](err)
	return (conflicts && conflict.Live()) || errors.Is(err, errUpdating)
}

// IsUnproven reports a process tree that may still be at work, so that nothing more may run.
func IsUnproven(err error) bool {
	return errors.Is(err, keeper.ErrUnproven) || errors.Is(err, claims.ErrFenced)
}

// Snapshots is the installation's store.
func (s *Site) Snapshots() *snapshot.Store {
	store := snapshot.Open(s.Home, s.CLI.In)
	store.Progress = func(text string) { s.Say(s.CLI.In.Redact(text)) }
	return store
}
