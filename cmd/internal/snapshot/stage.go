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
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// spareRoom is left beyond what is staged, for the records and for the Gateway's start.
const spareRoom = 16 << 20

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
		case m.Tree != "":
			byTree.add(m.Tree, m.Path, m.Staged)
		}
	}
	err := s.extractAll(ctx, byTree)
	if err == nil {
		err = s.stageGrafts(ctx, r.Moves)
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s %w, so nothing was restored", r.Source, err)
	} else if err != nil {
		return err
	}
	for i := range r.Moves {
		r.Moves[i].Text, r.Moves[i].Grafts = nil, nil // a text may hold a secret, and the record is kept
	}
	return nil
}

// places lists, for paths of trees, where each is written to.
type places map[treeID]map[string][]string

func (p places) add(id treeID, path, to string) {
	if p[id] == nil {
		p[id] = map[string][]string{}
	}
	p[id][path] = append(p[id][path], to)
}

func (s *Store) extractAll(ctx context.Context, byTree places) error {
	for id, wanted := range byTree {
		if err := s.extract(ctx, id, wanted); err != nil {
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

// A placed entry is one with the path that it is written to.
type placed struct {
	entry
	to string
}

// extract writes paths of a tree, each with all that it holds, to the places that wanted lists for it.
// Two items with the same content share a tree, so a path may have several.
func (s *Store) extract(ctx context.Context, id treeID, wanted map[string][]string) error {
	t, err := s.openTree(id)
	if err != nil {
		return err
	}
	defer t.close()
	var all []placed
	var size int64
	found := 0
	for i, top := range t.Entries {
		if len(wanted[top.Path]) > 0 {
			found++
		}
		for _, to := range wanted[top.Path] {
			if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
				return err
			}
			for _, e := range t.Entries[i:] {
				if !holds(top.Path, e.Path) {
					break
				}
				rel, _ := filepath.Rel(top.Path, e.Path) // it holds it
				all, size = append(all, placed{e, filepath.Join(to, rel)}), size+e.Size
			}
		}
	}
	if found != len(wanted) {
		return ErrDamaged
	}
	if err := needRoom(ctx, filepath.Dir(all[0].to), size+spareRoom); err != nil {
		return err
	}
	return t.write(ctx, all)
}

func (t *tree) write(ctx context.Context, all []placed) error {
	for _, p := range all {
		if p.Mode.IsDir() {
			if err := errors.Join(os.Mkdir(p.to, 0o700), os.Chmod(p.to, p.Mode.Perm()|0o700)); err != nil {
				return err
			}
		}
	}
	// One sync of the file system is far quicker than thousands, and one file's than the file system's.
	syncEach := len(all) <= maxSingleFiles || !osutil.CanSyncDisk
	err := inParallel(ctx, all, func(run []placed) error {
		reader := t.newReader()
		for _, p := range run {
			if err := p.write(reader, syncEach); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || syncEach {
		return err
	}
	// The last entry may lie on another disk than the first.
	return errors.Join(osutil.SyncDisk(filepath.Dir(all[0].to)), osutil.SyncDisk(filepath.Dir(all[len(all)-1].to)))
}

func (p placed) write(reader *packReader, sync bool) error {
	if p.Link != "" {
		return os.Symlink(p.Link, p.to)
	}
	if !p.Mode.IsRegular() {
		return nil
	}
	file, err := os.OpenFile(p.to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(reader.copyEntry(file, p.entry), file.Chmod(p.Mode.Perm())); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Chtimes(p.to, time.Time{}, time.Unix(0, p.ModTime))
}
