package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxRuns bounds the runs that may die in a restore before it has changed anything.
const maxRuns = 3

var errUnfinished = errors.New("another restore has yet to be finished")

// ErrHeld means that the Gateway was left stopped, since a start could do harm.
var ErrHeld = errors.New("the Gateway was not started")

// A Gateway is stopped for a swap, and started after it.
type Gateway interface {
	// Stop returns once it has stopped, and will stay so.
	Stop(context.Context) error
	// Start returns once it is ready, has died or has had its time. It fails with ErrHeld if it must not start.
	Start(context.Context) error
	Ready(context.Context) error
}

// Restore carries out a plan. Afterwards r.Step says what became of the files: all are in place if
// it is Done, and otherwise as they were. An error beside Done is that of the Gateway's start.
// If the process dies, [Store.Resume] goes on from where it was.
func (s *Store) Restore(ctx context.Context, r *Restore, gateway Gateway) error {
	if s.Unfinished() {
		return errUnfinished
	}
	if err := s.place(r); err != nil {
		return errors.Join(err, s.abandon(r))
	}
	return s.run(ctx, r, gateway)
}

// Resume finishes a restore that was killed or, failing that, takes it back. It returns nil if there is none.
func (s *Store) Resume(ctx context.Context, gateway Gateway) (*Restore, error) {
	r := &Restore{}
	if _, err := home.Load(s.journalPath(), formatVersion, r); err != nil || r.ID == "" {
		return nil, err
	}
	untouched := r.Step == Staging || r.Step == Stopping
	switch {
	case r.Step == Failed:
		return r, s.takeBack(ctx, r, gateway)
	case r.isCommand() && untouched:
		return r, s.giveUp(ctx, r, gateway)
	case r.isCommand():
		r.Runs++
		return r, s.endCommand(ctx, r, gateway)
	case untouched && !r.ByHand && gateway.Ready(ctx) == nil && r.isOvertaken():
		return r, s.abandon(r) // someone has mended it meanwhile
	case untouched && r.Runs >= maxRuns:
		err := fmt.Errorf("restore %s was interrupted %d times, and is given up", r.ID, r.Runs)
		return r, errors.Join(err, s.giveUp(ctx, r, gateway))
	}
	return r, s.run(ctx, r, gateway)
}

// isOvertaken reports whether anything that a restore would replace was written after it began.
func (r *Restore) isOvertaken() bool {
	return slices.ContainsFunc(r.Moves, func(m Move) bool {
		info, err := os.Lstat(m.Target)
		return err == nil && info.ModTime().After(r.Started)
	})
}

// advance records a step before the work of the next begins.
func (s *Store) advance(r *Restore, on event) error {
	next := *r
	if err := next.apply(on); err != nil {
		return err
	}
	// A restart needs no record, so a full disk does not prevent it.
	if err := saveRestore(s.journalPath(), &next); err != nil && len(r.Moves) > 0 {
		return err
	}
	r.Step = next.Step
	return nil
}

func (s *Store) run(ctx context.Context, r *Restore, gateway Gateway) error {
	r.Runs++
	err := saveRestore(s.journalPath(), r)
	if r.Step == Staging {
		s.say("Unpacking %s...", strings.Join(r.What, ", "))
		if err == nil {
			err = s.stage(ctx, r)
		}
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = s.advance(r, onStaged)
		}
		if err != nil {
			return errors.Join(err, s.abandon(r))
		}
	}
	// From the stop on, an interrupt must not leave the Gateway down.
	steady := context.WithoutCancel(ctx)
	if r.Step == Stopping || r.Step == Swapping {
		if err := s.swap(steady, r, gateway); err != nil {
			return errors.Join(err, s.giveUp(ctx, r, gateway))
		}
		// On a full disk this may go unrecorded, and the next run then finds every move made.
		if s.advance(r, onSwapped) != nil {
			_ = r.apply(onSwapped) // the table allows it
		}
	}
	return s.finish(r, s.start(ctx, r, gateway))
}

func (s *Store) stop(ctx context.Context, r *Restore, gateway Gateway) error {
	if r.Live {
		return nil
	}
	s.say("Stopping the Gateway...")
	if err := gateway.Stop(ctx); err != nil {
		return fmt.Errorf("the Gateway could not be stopped, so nothing was changed: %w", err)
	}
	return nil
}

func (s *Store) swap(ctx context.Context, r *Restore, gateway Gateway) error {
	if err := s.stop(ctx, r, gateway); err != nil {
		return err
	}
	if err := s.guard(ctx, r); err != nil {
		return err
	}
	if r.Step == Stopping {
		if err := errors.Join(r.checkStaged(), r.checkBuild()); err != nil {
			return err
		}
		if err := s.carryLogins(ctx, r); err != nil {
			return fmt.Errorf("the newer logins could not be kept, so nothing was restored: %w", err)
		}
		if err := s.advance(r, onStopped); err != nil {
			return err
		}
	}
	for _, m := range r.pending() {
		if !m.isDone() {
			if err := m.do(ctx); err != nil {
				return err
			}
		}
	}
	for i, m := range r.Moves {
		r.Moves[i].Kept = osutil.Present(m.Aside)
	}
	r.copyPlaced()
	return nil
}

// checkStaged makes sure that a staged file which is gone can only mean a move that was made,
// and that no text replaces an edit which it does not hold.
func (r *Restore) checkStaged() error {
	for _, m := range r.Moves {
		if m.Staged != "" && !osutil.Present(m.Staged) {
			return fmt.Errorf("%s has gone, so nothing was restored", m.Staged)
		}
		if m.Over == "" {
			continue
		}
		if live, _ := os.ReadFile(m.Target); hashOf(live) != m.Over { // one that is gone is empty
			return fmt.Errorf("%s was saved again meanwhile, so nothing was changed", m.Target)
		}
	}
	return nil
}

func (s *Store) start(ctx context.Context, r *Restore, gateway Gateway) error {
	if !r.Start {
		return nil
	}
	s.say("Starting the Gateway...")
	began := time.Now()
	err := gateway.Start(ctx)
	switch {
	case errors.Is(err, ErrHeld):
		r.Outcome = Held
	case gateway.Ready(ctx) == nil:
		r.Outcome, r.Took = Ready, time.Since(began)
	case ctx.Err() == nil:
		r.Outcome = Unready
	}
	return err
}

// finish files a restore whose files are in place. The error includes startErr.
func (s *Store) finish(r *Restore, startErr error) error {
	if err := r.apply(onStarted); err != nil {
		return err
	}
	if err := errors.Join(r.removeStaged(), saveRestore(s.historyPath(r), r)); err != nil {
		return errors.Join(startErr, err)
	}
	r.removeEmptyFolders()
	if !r.InUpdate { // deleting a package takes seconds, and the Gateway is down
		s.pruneHistory()
	}
	return errors.Join(startErr, s.removeJournal(r))
}

func (r *Restore) removeEmptyFolders() {
	for _, folder := range r.Folders {
		for _, part := range allParts {
			_ = os.Remove(filepath.Join(folder, string(part))) // fails unless it is empty
		}
		_ = os.Remove(folder)
	}
}
