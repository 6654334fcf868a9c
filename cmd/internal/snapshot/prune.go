package snapshot

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// keptPackages is how many replaced packages stay. Nothing else that was set aside is ever pruned.
const keptPackages = 2

// keptFor is how long earlier configs and service definitions stay, and the records of steps that changed no file.
const keptFor = 7 * 24 * time.Hour

// Prune keeps newest, the newest of the version before, and any taken by hand. The others are thinned or deleted.
func (s *Store) Prune(newest Snapshot) error {
	all, _ := s.List() // one that cannot be read stays
	before := slices.IndexFunc(all, func(snap Snapshot) bool { return snap.Version != newest.Version && !snap.Thinned })
	newer := newest.thinned()
	for i, snap := range all {
		thin := snap.thinned()
		isWanted := time.Since(snap.Taken).Abs() < keptFor && !maps.Equal(treesOf([]Snapshot{thin}), treesOf([]Snapshot{newer}))
		newer = thin
		if snap.ID == newest.ID || i == before || snap.ByHand || (isWanted && snap.Thinned) {
			continue
		}
		if isWanted {
			if _, err := s.save(thin); err != nil {
				return err
			}
		}
		crashpoint.At("before remove", s.manifestPath(snap.ID))
		if err := os.Remove(s.manifestPath(snap.ID)); err != nil {
			return err
		}
	}
	return s.removeUnusedTrees()
}

func (s Snapshot) thinned() Snapshot {
	s.Thinned, s.LeftOut = true, nil
	s.Items = slices.DeleteFunc(slices.Clone(s.Items), func(item Item) bool {
		return item.Kind.Part() != Config && item.Kind.Part() != Service
	})
	for i := range s.Items {
		s.Items[i].Served = ""
	}
	return s
}

// removeUnusedTrees also removes the drafts that a killed run left.
func (s *Store) removeUnusedTrees() error {
	ids, err := s.names("manifests")
	if err != nil || s.Unfinished() {
		return err
	}
	var all []Snapshot
	for _, id := range ids {
		snap, err := s.load(ID(id))
		if err != nil && !errors.Is(err, tree.ErrDamaged) { // a damaged one has no way to its trees
			return nil //nolint:nilerr // any tree may be needed; List reports the fault to the user
		}
		all = append(all, snap)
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
		if len(r.Moves) == 0 && len(r.Undoes) == 0 && time.Since(r.Started) > keptFor {
			_ = os.Remove(s.historyPath(&r))
		}
		for _, m := range r.Moves {
			if m.Kind != Package || !m.Whole || !osutil.Present(m.Aside) {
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
