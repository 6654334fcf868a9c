package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

// folderVersion 1 is still read. It knows nothing of ignored files, nor of the folders that are left out.
const folderVersion = 2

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
	// Ignored is set in format 1 only. It names what was there at the start, so that it never passes for new.
	Ignored []string
	Private map[string]bool        // the files that git has ignored at any time
	LeftOut map[string]fingerprint // what was there at the start and has no copy, as stamped then
	Folders map[string]fs.FileMode // at the start
	Changes []FileChange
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
	// LeftOut means that what it was before has no copy. The path of such a folder ends in a separator.
	LeftOut bool
	Left    fingerprint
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

func newFolder(dir, root string) *Folder {
	return &Folder{store: &Store{dir: dir}, root: root, record: folderRecord{
		Private: map[string]bool{}, LeftOut: map[string]fingerprint{},
		Folders: map[string]fs.FileMode{}, Others: map[string]fingerprint{},
	}}
}

// OpenFolder reads the record in dir of the folder root. The error matches fs.ErrNotExist if none was made.
func OpenFolder(dir, root string) (*Folder, error) {
	f := newFolder(dir, root)
	data, err := os.ReadFile(f.store.Path("record"))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&f.record)
	}
	if err == nil && f.record.Version > folderVersion {
		err = fmt.Errorf("it has format %d, and this clawtriage reads %d", f.record.Version, folderVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("read the copy of the folder in %s: %w", dir, err)
	}
	return f, nil
}

// Record copies up to limit bytes of root into dir, and stamps the rest.
func Record(ctx context.Context, dir, root string, l Listing, limit int64) (*Folder, error) {
	f := newFolder(dir, root)
	f.record.Version, f.record.AtWork = folderVersion, true
	names := f.admit(l)
	for _, name := range l.Folders {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil {
			f.record.Folders[name] = info.Mode().Perm()
		}
	}
	id, copied, err := f.copyFiles(ctx, l.Files, maxCopiedFile, limit)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if copied[name] {
			continue
		}
		if stamp := f.stamp(name); stamp.Exists {
			f.record.LeftOut[name] = stamp
		}
	}
	f.record.Before = id
	return f, f.save()
}

func (f *Folder) save() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(f.record); err != nil {
		return err
	}
	return queue.WriteFile(f.store.Path("record"), data.Bytes())
}

// Survey compares the folder, as it is now listed, with the copy. It reads every file that was copied.
func (f *Folder) Survey(ctx context.Context, l Listing) ([]FileChange, error) {
	return f.differing(ctx, l, false)
}

func (f *Folder) differing(ctx context.Context, l Listing, trustDates bool) (changes []FileChange, err error) {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return nil, err
	}
	defer before.close()
	names := slices.AppendSeq(slices.AppendSeq(f.admit(l), maps.Keys(before.byPath)), maps.Keys(f.record.LeftOut))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if c, differs := f.change(name, before, trustDates); differs {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// change compares one name with what it was at the start.
func (f *Folder) change(name string, before side, trustDates bool) (c FileChange, differs bool) {
	was, isLeftOut := f.record.LeftOut[name]
	old, isCopied := before.byPath[name]
	if isCopied {
		was = old.fingerprint()
	}
	c = FileChange{Path: name, Kind: FileChanged, LeftOut: isLeftOut || isFolderName(name)}
	switch {
	case c.LeftOut:
		c.Left = f.stamp(name)
	case trustDates:
		c.Left = look(f.root, name, old)
	default:
		c.Left = look(f.root, name, entry{})
	}
	if !was.Exists {
		c.Kind = FileAdded
	} else if !c.Left.Exists {
		c.Kind = FileDeleted
	}
	return c, c.Left != was
}

// IsIgnored reports whether git ignored a file at any time that the folder was listed.
func (f *Folder) IsIgnored(name string) bool { return f.record.Private[name] }

// AtWork reports that the task has begun a stretch of work whose changes are not yet recorded.
func (f *Folder) AtWork() bool { return f.record.AtWork }

// Changes are the task's, as of its last stretch of work.
func (f *Folder) Changes() []FileChange { return f.record.Changes }

// Begin notes what others have changed since the task last worked, which is not the task's to undo.
func (f *Folder) Begin(ctx context.Context, l Listing) error {
	if f.record.AtWork {
		return nil
	}
	now, err := f.differing(ctx, l, true)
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

// End records what the task has changed, with a copy of what a diff may show. died is zero, or when
// a task that was killed last worked: what was written later may be someone else's.
func (f *Folder) End(ctx context.Context, l Listing, died time.Time) error {
	now, err := f.differing(ctx, l, true)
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
			if changes = append(changes, c); !c.LeftOut && !f.IsIgnored(c.Path) {
				names = append(names, c.Path)
			}
		}
	}
	if f.record.After = ""; len(names) > 0 {
		if f.record.After, _, err = f.copyFiles(ctx, names, maxCompared, MaxCopy); err != nil {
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
