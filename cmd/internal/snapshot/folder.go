package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

const folderVersion = 1

// A Folder is a copy of some files of a folder as a task found them, and of those that it changed as it left them.
// Paths are relative to the folder, and name files or symlinks.
type Folder struct {
	store  *Store
	root   string
	record folderRecord
}

// A folderRecord is stored as gob, which keeps any name exactly.
type folderRecord struct {
	Version       int
	Before, After treeID
	Ignored       []string // what was there at the start and was not copied, so that it never passes for new
	Changes       []FileChange
	// Others holds the files that changed while the task was not at work, as they then were.
	Others map[string]fingerprint
	AtWork bool
}

// A FileChange is one file that a task added, changed or deleted.
type FileChange struct {
	Path string
	Kind ChangeKind
	// Shared means that someone else changed it too, between two turns.
	Shared bool
	Left   fingerprint
}

// A ChangeKind says what became of a file.
type ChangeKind string

// The kinds of change.
const (
	FileAdded   ChangeKind = "added"
	FileChanged ChangeKind = "changed"
	FileDeleted ChangeKind = "deleted"
)

// A fingerprint is zero for a file that does not exist.
type fingerprint struct {
	Exists bool
	Mode   fs.FileMode
	Link   string
	Hash   [sha256.Size]byte
}

func (e entry) fingerprint() fingerprint { return fingerprint{true, e.Mode, e.Link, e.Hash} }

// OpenFolder reads the record in dir of the folder root. The error matches fs.ErrNotExist if none was made.
func OpenFolder(dir, root string) (*Folder, error) {
	f := &Folder{store: &Store{dir: dir}, root: root, record: folderRecord{Others: map[string]fingerprint{}}}
	data, err := os.ReadFile(f.store.Path("record"))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&f.record)
	}
	if err == nil && f.record.Version != folderVersion {
		err = fmt.Errorf("it has format %d, and this clawtriage reads %d", f.record.Version, folderVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("read the copy of the folder in %s: %w", dir, err)
	}
	return f, nil
}

// RecordFolder copies files of root into dir, unless they hold over limit bytes.
func RecordFolder(ctx context.Context, dir, root string, files, ignored []string, limit int64) (*Folder, error) {
	f := &Folder{store: &Store{dir: dir}, root: root, record: folderRecord{Version: folderVersion, Ignored: ignored, AtWork: true}}
	f.record.Others = map[string]fingerprint{}
	entries, size := scanFiles(root, files), int64(0)
	for _, e := range entries {
		if size += e.Size; size > limit {
			return nil, fmt.Errorf("it holds over %d MiB", limit>>20)
		}
	}
	var err error
	if f.record.Before, _, err = f.store.writeTree(ctx, root, entries); err != nil {
		return nil, err
	}
	return f, f.save()
}

func (f *Folder) save() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(f.record); err != nil {
		return err
	}
	return queue.WriteFile(f.store.Path("record"), data.Bytes())
}

// scanFiles leaves out whatever is not now a file or a symlink, or is reached through a symlink.
func scanFiles(root string, files []string) (entries []entry) {
	plain := map[string]bool{".": true}
	var isPlain func(dir string) bool
	isPlain = func(dir string) bool {
		if _, known := plain[dir]; !known {
			info, err := os.Lstat(filepath.Join(root, dir))
			plain[dir] = err == nil && info.IsDir() && isPlain(filepath.Dir(dir))
		}
		return plain[dir]
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(files))) {
		info, err := os.Lstat(filepath.Join(root, name))
		if err != nil || !isPlain(filepath.Dir(name)) || (!info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink) {
			continue
		}
		if found, err := scan(root, []string{name}); err == nil {
			entries = append(entries, found...)
		}
	}
	return entries
}

// StampFiles changes when one of the files is written, added or removed.
func StampFiles(root string, files []string) string { return stampOf(scanFiles(root, files)) }

// look reads a file unless its size and date are those of old, which may be zero.
func (f *Folder) look(name string, old entry) (fingerprint, error) {
	found := scanFiles(f.root, []string{name})
	if len(found) == 0 {
		return fingerprint{}, nil
	}
	e := found[0]
	if e.Hash = old.Hash; e.Mode.IsRegular() && (old.Path == "" || e.Size != old.Size || e.ModTime != old.ModTime) {
		file, err := os.Open(filepath.Join(f.root, name))
		if err != nil {
			return fingerprint{}, err
		}
		defer file.Close()
		sum := sha256.New()
		if _, err := io.Copy(sum, file); err != nil {
			return fingerprint{}, err
		}
		e.Hash = [sha256.Size]byte(sum.Sum(nil))
	}
	if !e.Mode.IsRegular() {
		e.Hash = [sha256.Size]byte{}
	}
	return e.fingerprint(), nil
}

// Differing compares the folder, which now has files, with the copy. It reads every file that was copied.
func (f *Folder) Differing(ctx context.Context, files []string) ([]FileChange, error) {
	return f.differing(ctx, files, false)
}

func (f *Folder) differing(ctx context.Context, files []string, trustDates bool) (changes []FileChange, err error) {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return nil, err
	}
	defer before.close()
	names := slices.AppendSeq(slices.Clone(files), maps.Keys(before.byPath))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		old, existed := before.byPath[name]
		if !existed && slices.ContainsFunc(f.record.Ignored, func(outer string) bool { return outer == name || holds(outer, name) }) {
			continue
		}
		trusted := entry{}
		if trustDates {
			trusted = old
		}
		now, err := f.look(name, trusted)
		switch {
		case err != nil || ctx.Err() != nil:
			return nil, errors.Join(err, ctx.Err())
		case !existed && now.Exists:
			changes = append(changes, FileChange{Path: name, Kind: FileAdded, Left: now})
		case existed && !now.Exists:
			changes = append(changes, FileChange{Path: name, Kind: FileDeleted})
		case existed && now != old.fingerprint():
			changes = append(changes, FileChange{Path: name, Kind: FileChanged, Left: now})
		}
	}
	return changes, nil
}

// AtWork reports that the task has begun a stretch of work whose changes are not yet recorded.
func (f *Folder) AtWork() bool { return f.record.AtWork }

// Changes are the task's, as of its last stretch of work.
func (f *Folder) Changes() []FileChange { return f.record.Changes }

// Begin notes what others have changed since the task last worked, which is not the task's to undo.
func (f *Folder) Begin(ctx context.Context, files []string) error {
	if f.record.AtWork {
		return nil
	}
	now, err := f.differing(ctx, files, true)
	if err != nil {
		return err
	}
	own := byPath(f.record.Changes)
	for _, c := range now {
		if left, ok := own[c.Path]; !ok || left.Left != c.Left {
			f.record.Others[c.Path] = c.Left
		}
	}
	f.record.AtWork = true
	return f.save()
}

// End records what the task has changed, with a copy of those files. died is zero, or when
// a task that was killed last worked: what was written later may be someone else's.
func (f *Folder) End(ctx context.Context, files []string, died time.Time) error {
	now, err := f.differing(ctx, files, true)
	if err != nil {
		return err
	}
	own, replaced := byPath(f.record.Changes), f.record.After
	var changes []FileChange
	var names []string
	for _, c := range now {
		theirs, shared := f.record.Others[c.Path]
		if _, wasOurs := own[c.Path]; !shared || wasOurs || theirs != c.Left {
			if c.Shared = shared; !died.IsZero() && f.isWrittenAfter(c.Path, died) {
				c.Shared, f.record.Others[c.Path] = true, c.Left
			}
			changes, names = append(changes, c), append(names, c.Path)
		}
	}
	if f.record.After = ""; len(names) > 0 {
		if f.record.After, _, err = f.store.writeTree(ctx, f.root, scanFiles(f.root, names)); err != nil {
			return err
		}
	}
	f.record.Changes, f.record.AtWork = changes, false
	if err := f.save(); err != nil || slices.Contains([]treeID{"", f.record.Before, f.record.After}, replaced) {
		return err
	}
	return os.Remove(f.store.treePath(replaced))
}

func (f *Folder) isWrittenAfter(name string, t time.Time) bool {
	info, err := os.Lstat(filepath.Join(f.root, name))
	return err == nil && info.ModTime().After(t)
}

func byPath(changes []FileChange) map[string]FileChange {
	all := map[string]FileChange{}
	for _, c := range changes {
		all[c.Path] = c
	}
	return all
}
