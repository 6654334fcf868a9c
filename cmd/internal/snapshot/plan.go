package snapshot

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func newRestore() *Restore {
	now := time.Now()
	id := now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	return &Restore{ID: RestoreID(id), Step: Staging, Started: now.UTC()}
}

// Plan works out the restore that reverses changes, and gives files of the config the texts of drafts. It writes nothing.
func (s *Store) Plan(d *Difference, changes []Change, drafts ...mend.Draft) (*Restore, error) {
	snap, r := d.Snapshot, newRestore()
	r.Snapshot, r.Source = snap.ID, snap.Source()
	r.Before = Build{Version: d.Installed, Root: d.root, Reads: d.reads}
	r.After = r.Before
	isMoved := map[string]bool{}
	add := func(m Move) {
		if !isMoved[m.Target] {
			isMoved[m.Target], r.Moves = true, append(r.Moves, m)
		}
	}
	for _, draft := range drafts {
		add(Move{Kind: ConfigFile, Target: osutil.Resolve(draft.Path), Whole: true, Text: draft.Text, Over: hashOf(draft.Over)})
		r.What = append(r.What, filepath.Base(draft.Path))
	}
	takesStateBack := slices.ContainsFunc(changes, func(c Change) bool { return c.Fault == Migrated })
	for _, c := range changes {
		if c.refusal != nil && (!c.runsOldCode || !takesStateBack) {
			return nil, c.refusal
		}
		if c.Item.Kind == Package {
			r.After = Build{Version: snap.Version, Root: snap.Program.Root, Reads: snap.Reads}
			if recorded := snap.Program.Recorded(); recorded != "" && recorded != snap.Version && d.OtherBuild {
				r.Pin = snap.Program.Reinstall(snap.Version)
			}
		}
		for _, path := range c.paths {
			target, err := s.target(c.Item, c.root, path)
			if err != nil {
				return nil, err
			}
			add(Move{
				Kind: c.Item.Kind, Database: c.Item.Database, Target: target, Whole: path == tree.Whole,
				Tree: c.Item.Tree, Path: path, Text: c.text, Grafts: c.nested,
			})
		}
		// OpenClaw takes a config that has shrunk for a clobbered one and turns to its backup, which is the later
		// one. That would undo the restore or, if a newer version wrote it, keep the Gateway from starting.
		if backup := s.in.ConfigPath + ".bak"; c.Item.Path == s.in.ConfigPath && snap.ID != "" && osutil.Present(backup) {
			add(Move{Kind: ConfigFile, Target: backup, Whole: true})
		}
		if !slices.Contains(r.What, c.Name()) {
			r.What = append(r.What, c.Name())
		}
	}
	if records := installRecords(changes); len(records) > 0 && !isMoved[osutil.Resolve(s.in.StatePath())] {
		text, _ := json.Marshal(records) // they were JSON a moment ago
		add(Move{Kind: Records, Target: osutil.Resolve(s.in.StatePath()), Text: text})
	}
	if len(changes) > 0 && !slices.ContainsFunc(changes, func(c Change) bool { return c.Fault != Added }) {
		r.Did = "set aside " + strings.Join(r.What, ", ")
	}
	if takesStateBack {
		r.Databases = s.knownDatabases(snap)
	}
	// At no moment may the older code lie beside the newer state: a reboot would start it.
	order := []Part{State, Config, Service, Code}
	if isNewer(r.After.Version, r.Before.Version) {
		slices.Reverse(order)
	}
	slices.SortStableFunc(r.Moves, func(a, b Move) int {
		return cmp.Compare(slices.Index(order, a.Kind.Part()), slices.Index(order, b.Kind.Part()))
	})
	return r, nil
}

// installRecords are those of the plugins that go back to an earlier folder.
func installRecords(changes []Change) statedb.InstallRecords {
	records := statedb.InstallRecords{}
	for _, c := range changes {
		if c.Item.Record != nil && c.Fault == Replaced {
			records[c.Item.Plugin] = c.Item.Record
		}
	}
	return records
}

func hashOf(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }

// place gives each move its staged and aside paths, on the file system of its target:
// in our home if a rename can reach that, and otherwise in a hidden folder beside the target.
func (s *Store) place(r *Restore) error {
	own := filepath.Join(s.asideDir, string(r.ID))
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	r.Folders = []string{own}
	folderOf := map[string]string{}
	for i := range r.Moves {
		m := &r.Moves[i]
		parent := existingParent(m.Target)
		if folderOf[parent] == "" {
			folder, err := r.reachableFolder(parent)
			if err != nil {
				return err
			}
			folderOf[parent] = folder
		}
		name := fmt.Sprintf("%d-%s", i+1, filepath.Base(m.Target))
		m.Aside = cmp.Or(m.Aside, filepath.Join(folderOf[parent], string(m.Kind.Part()), name))
		if m.Tree != "" || m.Text != nil || m.From != "" || m.Link != "" {
			m.Staged = filepath.Join(folderOf[parent], stagedDir, name)
		}
	}
	return nil
}

const stagedDir = "staged"

// reachableFolder finds a folder from which a rename reaches dir, by trying: only that sees through bind mounts.
func (r *Restore) reachableFolder(dir string) (string, error) {
	beside := filepath.Join(dir, ".clawtriage-"+string(r.ID))
	for _, folder := range r.Folders {
		probe := filepath.Join(folder, "probe")
		if err := os.Mkdir(probe, 0o700); err != nil {
			return "", err
		}
		if os.Rename(probe, beside) == nil {
			return folder, os.Remove(beside)
		}
		if err := os.Remove(probe); err != nil {
			return "", err
		}
	}
	if err := os.Mkdir(beside, 0o700); err != nil {
		return "", fmt.Errorf("%s cannot be written, so nothing was restored: %w", dir, errors.Unwrap(err))
	}
	r.Folders = append(r.Folders, beside)
	return beside, nil
}

func existingParent(path string) string {
	for path = filepath.Dir(path); !osutil.Present(path) && path != filepath.Dir(path); {
		path = filepath.Dir(path)
	}
	return path
}
