package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// keptPackages is how many replaced packages stay. Nothing else that was set aside is ever pruned.
const keptPackages = 2

const keptSteps = 7 * 24 * time.Hour

// expired lists the snapshots beyond those that are kept: the newest, the
// newest of the version before, and any taken by hand. all is newest first.
func expired(all []Snapshot) (ids []ID) {
	before := slices.IndexFunc(all, func(s Snapshot) bool { return s.Version != all[0].Version })
	for i, snap := range all {
		if i != 0 && i != before && !snap.ByHand {
			ids = append(ids, snap.ID)
		}
	}
	return ids
}

// Prune deletes expired snapshots. newest always stays.
func (s *Store) Prune(newest Snapshot) error {
	all, _ := s.List() // one that cannot be read stays
	// A clock that was set back must not make the new one look old.
	all = slices.DeleteFunc(all, func(snap Snapshot) bool { return snap.ID == newest.ID })
	for _, id := range expired(append([]Snapshot{newest}, all...)) {
		crashpoint.At("before remove", s.manifestPath(id))
		if err := os.Remove(s.manifestPath(id)); err != nil {
			return err
		}
	}
	return s.removeUnusedTrees()
}

// removeUnusedTrees also removes the drafts that a killed run left.
func (s *Store) removeUnusedTrees() error {
	all, err := s.List()
	if err != nil || s.Unfinished() {
		return nil //nolint:nilerr // any tree may be needed; List reports the fault to the user
	}
	used := treesOf(all)
	entries, err := os.ReadDir(s.trees().Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if !used[tree.ID(e.Name())] {
			err = errors.Join(err, os.RemoveAll(s.trees().Path(tree.ID(e.Name()))))
		}
	}
	return err
}

// pruneHistory removes all but the latest replaced packages, and old records of steps
// that changed no file. A failure only costs space.
func (s *Store) pruneHistory() {
	history, _ := s.History()
	kept := 0
	for _, r := range history {
		if len(r.Moves) == 0 && len(r.Undoes) == 0 && time.Since(r.Started) > keptSteps {
			_ = os.Remove(s.historyPath(&r))
		}
		for _, m := range r.Moves {
			if m.Kind != Package || !m.Whole || !present(m.Aside) {
				continue
			}
			if kept++; kept > keptPackages {
				// Undo must never find half a package under the recorded name.
				if pruned := m.Aside + ".pruned"; os.Rename(m.Aside, pruned) == nil {
					_ = os.RemoveAll(pruned)
				}
			}
		}
	}
}
