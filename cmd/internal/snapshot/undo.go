package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Latest lists the latest restore that still stands, with the others of the same repair, newest first.
func (s *Store) Latest() ([]Restore, error) {
	history, err := s.History()
	if err != nil {
		return nil, err
	}
	open := Standing(history)
	if len(open) == 0 {
		return nil, errors.New("there is no restore to undo")
	}
	claim := open[0].Claim
	return slices.DeleteFunc(open, func(r Restore) bool { return r.Claim != claim }), nil
}

// PlanUndo works out the restore that takes back some that are done, given newest first.
func (s *Store) PlanUndo(restores ...Restore) (*Restore, error) {
	for _, r := range restores {
		for _, m := range r.Moves {
			if m.Kept && !osutil.Present(m.Aside) {
				return nil, fmt.Errorf("restore %s cannot be undone: %s has been removed", r.ID, m.Aside)
			}
		}
	}
	undo := inverse(restores)
	if err := undo.checkBuild(); err != nil {
		last := restores[0]
		return nil, fmt.Errorf("restore %s cannot be undone: %w. %s", last.ID, err, last.whereAside())
	}
	undo.keepLaterEdits(restores)
	// These come after the code, or a reboot in between would have the older version make them again.
	undo.Moves = append(undo.Moves, s.movesOfLaterDatabases(restores, undo)...)
	return undo, nil
}

// knownDatabases names each of OpenClaw's databases in both ways, since a symlink may come or go.
// The snapshot's are among them: a broken config hides an agent's own folder.
func (s *Store) knownDatabases(snap Snapshot) (paths []string) {
	for _, db := range s.in.CoreDatabases() {
		paths = append(paths, db.Path, osutil.Resolve(db.Path))
	}
	for _, item := range snap.Items {
		if item.Database != "" {
			paths = append(paths, item.Path, item.Real)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// movesOfLaterDatabases sets aside the databases that were made since a restore went back across a migration.
// They belong with the older state, and the version that returns refuses to start beside them.
func (s *Store) movesOfLaterDatabases(restores []Restore, undo *Restore) (moves []Move) {
	var known []string
	for _, r := range restores {
		known = append(known, r.Databases...)
	}
	if len(known) == 0 {
		return nil
	}
	for _, db := range s.in.CoreDatabases() {
		path := osutil.Resolve(db.Path)
		isKnown := slices.Contains(known, db.Path) || slices.Contains(known, path)
		isMoved := slices.ContainsFunc(undo.Moves, func(m Move) bool { return m.Target == path })
		if !isKnown && !isMoved && !s.in.InWorkspace(path) {
			moves = append(moves, Move{Kind: Database, Database: db.Kind, Target: path, Whole: true})
		}
	}
	return moves
}

// inverse reverses the moves that restores made, last first. What is in their place now is set aside in turn.
func inverse(restores []Restore) *Restore {
	undo := newRestore()
	undo.Before, undo.After = restores[0].After, restores[len(restores)-1].Before
	if len(restores) == 1 {
		undo.Command = restores[0].Command
	}
	for _, r := range restores {
		undo.Undoes, undo.What = append(undo.Undoes, r.ID), append(undo.What, r.What...)
		for _, m := range slices.Backward(r.Moves) {
			back := Move{Kind: m.Kind, Database: m.Database, Target: m.Target, Whole: m.Whole}
			if osutil.Present(m.Aside) {
				back.Staged = m.Aside
			}
			wasPlaced := m.Made || (m.Staged != "" && !osutil.Present(m.Staged))
			if wasPlaced && len(r.Undoes) > 0 {
				back.Aside = m.Staged // where the next undo will look for it
			}
			if back.Staged != "" || wasPlaced {
				undo.Moves = append(undo.Moves, back)
			}
		}
	}
	undo.What = slices.Compact(undo.What)
	return undo
}
