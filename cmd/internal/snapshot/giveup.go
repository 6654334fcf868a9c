package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// giveUp leaves the installation as the restore found it.
func (s *Store) giveUp(ctx context.Context, r *Restore, gateway Gateway) error {
	switch r.Step {
	case Staging:
		return s.abandon(r)
	case Stopping:
		_ = s.start(ctx, r, gateway) // it may well have been failing; the checks that follow say so
		return s.abandon(r)
	}
	if r.TakesBack {
		return fmt.Errorf("restore %s is half done, and the next run tries again; its record is %s", r.ID, s.journalPath())
	}
	if err := s.advance(r, onFault); err != nil {
		return err
	}
	return s.takeBack(ctx, r, gateway)
}

// takeBack undoes the moves that a failed restore made.
func (s *Store) takeBack(ctx context.Context, failed *Restore, gateway Gateway) error {
	undo := inverse([]Restore{*failed})
	undo.Claim, undo.Start, undo.TakesBack = failed.Claim, failed.Start, true
	undo.Live = failed.isCommand()
	if undo.Live && failed.Start {
		undo.Start, undo.Outcome = false, Held // it is as broken as before
	}
	undo.After.Reads = nil // it is what was there, and must come back even if it did not fit
	undo.Before = undo.After
	if err := errors.Join(s.place(undo), saveRestore(s.historyPath(failed), failed), undo.apply(onStaged)); err != nil {
		undo.removeEmptyFolders()
		return err
	}
	// This replaces the failed restore's record, in one step. No file moves without it.
	if err := s.advance(undo, onStopped); err != nil {
		undo.removeEmptyFolders()
		return err
	}
	stagedErr := failed.removeStaged() // which frees room
	if err := s.run(ctx, undo, gateway); undo.Step != Done || s.Unfinished() {
		return err
	}
	return stagedErr // the checks say how the Gateway is
}

// abandon ends a restore that changed nothing. It needs no free space.
func (s *Store) abandon(r *Restore) error {
	err := errors.Join(r.apply(onFault), s.removeJournal(r))
	if err == nil {
		err = r.removeStaged()
	}
	if r.isCommand() {
		r.Moves = slices.DeleteFunc(r.Moves, Move.dropCopyIfSame)
	}
	r.removeEmptyFolders()
	return err
}
