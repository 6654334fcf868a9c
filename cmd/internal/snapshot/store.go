package snapshot

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/queue"
)

const formatVersion = 1

// ErrNone means that the installation has no snapshot.
var ErrNone = errors.New("there is no snapshot")

// A Store holds one installation's snapshots, and the records of its restores. All of it is owner-only.
type Store struct {
	in       *openclaw.Installation
	homeDir  string
	dir      string
	asideDir string
	// Progress, if set, is told of each step that may take a while.
	Progress func(string)
}

// Open returns the store of an installation. It creates nothing.
func Open(h *home.Home, in *openclaw.Installation) *Store {
	key := filepath.Base(h.InstallationDir(in))
	return &Store{in: in, homeDir: h.Dir, dir: h.Path("snapshots", key), asideDir: h.Path("set-aside", key)}
}

// Path names a file in the store's folder.
func (s *Store) Path(elem ...string) string { return filepath.Join(s.dir, filepath.Join(elem...)) }

func (s *Store) say(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

type manifest struct {
	Version int      `json:"version"`
	Data    Snapshot `json:"data"`
}

func manifestID(data []byte) ID { return ID(fmt.Sprintf("%.6x", sha256.Sum256(data))) }

func (s *Store) manifestPath(id ID) string { return s.Path("manifests", string(id)+".json") }

// save is the one step by which a snapshot comes to exist.
func (s *Store) save(snap Snapshot) (Snapshot, error) {
	data, err := json.Marshal(manifest{Version: formatVersion, Data: snap})
	if err != nil {
		return snap, err
	}
	snap.ID = manifestID(data)
	return snap, queue.WriteFile(s.manifestPath(snap.ID), data)
}

func (s *Store) load(id ID) (Snapshot, error) {
	data, err := os.ReadFile(s.manifestPath(id))
	if err != nil {
		return Snapshot{}, err
	}
	snap, err := parseManifest(id, data)
	if errors.Is(err, tree.ErrDamaged) {
		err = fmt.Errorf("%w; remove it with: %s", err, s.in.Command("snapshot", "remove", string(id)))
	}
	return snap, err
}

func parseManifest(id ID, data []byte) (Snapshot, error) {
	var m manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Version > formatVersion:
		return Snapshot{}, fmt.Errorf("snapshot %s was taken by a newer version (format %d): upgrade clawtriage", id, m.Version)
	case err != nil || manifestID(data) != id:
		return Snapshot{}, fmt.Errorf("snapshot %s %w", id, tree.ErrDamaged)
	}
	m.Data.ID = id
	return m.Data, nil
}

// names lists the JSON files in one of the store's folders, without their endings.
func (s *Store) names(folder string) (names []string, err error) {
	entries, err := os.ReadDir(s.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".json"); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// loadAll returns the records of a folder that can be read, and an error for each that cannot.
func loadAll[T any](s *Store, folder string, load func(name string) (T, error)) (all []T, err error) {
	names, err := s.names(folder)
	for _, name := range names {
		record, loadErr := load(name)
		if err = errors.Join(err, loadErr); loadErr == nil {
			all = append(all, record)
		}
	}
	return all, err
}

// List returns the snapshots that can be read, newest first, and an error for each that cannot.
func (s *Store) List() ([]Snapshot, error) {
	all, err := loadAll(s, "manifests", func(id string) (Snapshot, error) { return s.load(ID(id)) })
	slices.SortFunc(all, func(a, b Snapshot) int { return cmp.Or(b.Number-a.Number, b.Taken.Compare(a.Taken)) })
	return all, err
}

// Whole is List without those that were thinned.
func (s *Store) Whole() ([]Snapshot, error) {
	all, err := s.List()
	return slices.DeleteFunc(all, func(snap Snapshot) bool { return snap.Thinned }), err
}

// Find returns the snapshot whose id begins with prefix, or the newest if prefix is "".
func (s *Store) Find(prefix string) (Snapshot, error) {
	if prefix != "" {
		id, err := s.match(prefix)
		if err != nil {
			return Snapshot{}, err
		}
		return s.load(id)
	}
	all, err := s.Whole()
	switch {
	case len(all) > 0:
		return all[0], nil
	case err != nil:
		return Snapshot{}, err
	}
	return Snapshot{}, fmt.Errorf("%w; take one while OpenClaw works with: %s", ErrNone, s.in.Command("snapshot"))
}

func (s *Store) match(prefix string) (ID, error) {
	ids, err := s.names("manifests")
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 || prefix == "":
		return "", fmt.Errorf("no snapshot has the id %q; see: %s", prefix, s.in.Command("snapshot", "list"))
	case len(ids) > 1:
		return "", fmt.Errorf("%d snapshots begin with %q; give more of the id", len(ids), prefix)
	}
	return ID(ids[0]), nil
}

// Remove deletes the snapshot whose id begins with prefix, even a damaged one. It leaves what restores set aside.
func (s *Store) Remove(prefix string) (ID, error) {
	id, err := s.match(prefix)
	if err == nil {
		err = os.Remove(s.manifestPath(id))
	}
	if err != nil {
		return id, err
	}
	return id, s.removeUnusedTrees()
}

// Stored is the disk space that snapshots take together. What they share counts once.
func (s *Store) Stored(snapshots ...Snapshot) (bytes int64) {
	for id := range treesOf(snapshots) {
		if info, err := os.Stat(s.trees().Path(id)); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func treesOf(snapshots []Snapshot) map[tree.ID]bool {
	trees := map[tree.ID]bool{}
	for _, snap := range snapshots {
		for _, item := range snap.Items {
			trees[item.Tree] = true
			if item.Served != "" {
				trees[item.Served] = true
			}
		}
	}
	return trees
}

func (s *Store) trees() tree.Store { return tree.StoreIn(s.dir) }

// readText returns the content of a small item that is one file.
func (s *Store) readText(item Item) ([]byte, error) {
	t, err := s.trees().Open(item.Tree)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var text bytes.Buffer
	if len(t.Entries) != 1 || !t.Entries[0].Mode.IsRegular() {
		return nil, tree.ErrDamaged
	}
	err = t.NewReader().CopyEntry(&text, t.Entries[0])
	return text.Bytes(), err
}
