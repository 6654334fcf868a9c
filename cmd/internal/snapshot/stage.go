package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// stage writes and verifies all that the restore will put in place. It touches nothing of the installation.
func (s *Store) stage(ctx context.Context, r *Restore) error {
	if err := r.removeStaged(); err != nil { // a killed run's
		return err
	}
	byTree := places{}
	for i := range r.Moves {
		switch m := &r.Moves[i]; {
		case m.Text != nil:
			if err := queue.WriteFile(m.Staged, m.Text); err != nil {
				return err
			}
			if info, err := os.Stat(m.Target); err == nil {
				_ = os.Chmod(m.Staged, info.Mode().Perm()) // owner-only will do
			}
		case m.From != "" || m.Link != "":
			if err := m.stagePrepared(); err != nil {
				return err
			}
		case m.Kind == Package && m.Whole && len(m.Grafts) == 0 && s.takeSetAside(*m):
		case m.Tree != "":
			byTree.add(m.Tree, m.Path, m.Staged)
		}
	}
	err := s.extractAll(ctx, byTree)
	if err == nil {
		err = s.stageGrafts(ctx, r.Moves)
	}
	if errors.Is(err, tree.ErrDamaged) {
		return fmt.Errorf("%s %w, so nothing was restored", r.Source, err)
	} else if err != nil {
		return err
	}
	for i := range r.Moves {
		r.Moves[i].Text, r.Moves[i].Grafts = nil, nil // a text may hold a secret, and the record is kept
	}
	return nil
}

// takeSetAside stages by a rename the package that an update has set aside, if that is still as in the copy.
func (s *Store) takeSetAside(m Move) bool {
	history, _ := s.History() // without it the copy is unpacked
	all, _ := s.List()
	for _, step := range history {
		if !step.InUpdate || len(step.Moves) == 0 || step.Moves[0].Kind != Package {
			continue
		}
		m.From = step.Moves[0].Aside
		entries, err := tree.Scan(m.From, []string{tree.Whole})
		stamp := tree.Stamp(entries)
		return err == nil && slices.ContainsFunc(all, func(snap Snapshot) bool {
			return slices.ContainsFunc(snap.Items, func(item Item) bool { return item.Tree == m.Tree && item.Stamp == stamp })
		}) && m.stagePrepared() == nil
	}
	return false
}

// places lists, for paths of trees, where each is written to.
type places map[tree.ID]map[string][]string

func (p places) add(id tree.ID, path, to string) {
	if p[id] == nil {
		p[id] = map[string][]string{}
	}
	p[id][path] = append(p[id][path], to)
}

func (s *Store) extractAll(ctx context.Context, byTree places) error {
	for id, wanted := range byTree {
		if err := s.trees().Extract(ctx, id, wanted); err != nil {
			return err
		}
	}
	return nil
}

// stageGrafts goes level by level, as one graft may lie within another.
func (s *Store) stageGrafts(ctx context.Context, moves []Move) error {
	for _, m := range moves {
		levels := map[int][]Graft{}
		for _, g := range m.Grafts {
			level := strings.Count(g.To, "node_modules")
			levels[level] = append(levels[level], g)
		}
		for _, level := range slices.Sorted(maps.Keys(levels)) {
			byTree, staged := places{}, osutil.Resolve(m.Staged)
			for _, g := range levels[level] {
				to := filepath.Join(staged, g.To)
				if !filepath.IsLocal(g.To) || osutil.Resolve(to) != to {
					return outside(Code, filepath.Join(m.Target, g.To))
				}
				byTree.add(g.Tree, g.Path, to)
			}
			if err := s.extractAll(ctx, byTree); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Restore) removeStaged() (err error) {
	for _, folder := range r.Folders {
		err = errors.Join(err, os.RemoveAll(filepath.Join(folder, stagedDir)))
	}
	return err
}
