// Package folder keeps a copy of a task's folder and the state of its repositories,
// so that what the task changed can be shown and undone.
package folder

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

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// version 1 is still read. It knows nothing of ignored files, nor of the folders that are left out.
const version = 2

// A Copy is a copy of some files of a folder as a task found them, and of those that it changed as it left them.
// Paths are relative to the folder, and name files or symlinks.
type Copy struct {
	dir    string // of the record
	trees  tree.Store
	root   string
	record record
}

// A record is stored as gob, which keeps any name exactly.
type record struct {
	Version       int
	Before, After tree.ID
	// Ignored is set in format 1 only. It names what was there at the start, so that it never passes for new.
	Ignored []string
	Private map[string]bool        // the files that git has ignored at any time
	LeftOut map[string]fingerprint // what was there at the start and has no copy, as stamped then
	Folders map[string]fs.FileMode // at the start
	Changes []Change
	// Others holds the files that changed while the task was not at work, as they then were.
	Others map[string]fingerprint
	AtWork bool
}

// A Change is one file that a task added, changed or deleted.
type Change struct {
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
	Added   ChangeKind = "added"
	Changed ChangeKind = "changed"
	Deleted ChangeKind = "deleted"
)

// A fingerprint is zero for a file that does not exist.
type fingerprint struct {
	Exists bool
	Mode   fs.FileMode
	Link   string
	Hash   [sha256.Size]byte
}

func fingerprintOf(e tree.Entry) fingerprint { return fingerprint{true, e.Mode, e.Link, e.Hash} }

func newFolder(dir, root string) *Copy {
	return &Copy{dir: dir, trees: tree.StoreIn(dir), root: root, record: record{
		Private: map[string]bool{}, LeftOut: map[string]fingerprint{},
		Folders: map[string]fs.FileMode{}, Others: map[string]fingerprint{},
	}}
}

// Open reads the record in dir of the folder root. The error matches fs.ErrNotExist if none was made.
func Open(dir, root string) (*Copy, error) {
	f := newFolder(dir, root)
	err := readGob(filepath.Join(f.dir, "record"), &f.record)
	if err == nil && f.record.Version > version {
		err = fmt.Errorf("it has format %d, and this clawtriage reads %d", f.record.Version, version)
	}
	if err != nil {
		return nil, fmt.Errorf("read the copy of the folder in %s: %w", dir, err)
	}
	return f, nil
}

// Record copies up to limit bytes of root into dir, and stamps the rest.
func Record(ctx context.Context, dir, root string, l Listing, limit int64) (*Copy, error) {
	f := newFolder(dir, root)
	f.record.Version, f.record.AtWork = version, true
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

func (f *Copy) save() error { return writeGob(filepath.Join(f.dir, "record"), f.record) }

func readGob(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(v)
}

func writeGob(path string, v any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	return queue.WriteFile(path, data.Bytes())
}

// Survey compares the folder, as it is now listed, with the copy. It reads every file that was copied.
func (f *Copy) Survey(ctx context.Context, l Listing) ([]Change, error) {
	return f.differing(ctx, l, false)
}

func (f *Copy) differing(ctx context.Context, l Listing, trustDates bool) (changes []Change, err error) {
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
func (f *Copy) change(name string, before side, trustDates bool) (c Change, differs bool) {
	was, isLeftOut := f.record.LeftOut[name]
	old, isCopied := before.byPath[name]
	if isCopied {
		was = fingerprintOf(old)
	}
	c = Change{Path: name, Kind: Changed, LeftOut: isLeftOut || isFolderName(name)}
	switch {
	case c.LeftOut:
		c.Left = f.stamp(name)
	case trustDates:
		c.Left = look(f.root, name, old)
	default:
		c.Left = look(f.root, name, tree.Entry{})
	}
	if !was.Exists {
		c.Kind = Added
	} else if !c.Left.Exists {
		c.Kind = Deleted
	}
	return c, c.Left != was
}

// IsIgnored reports whether git ignored a file at any time that the folder was listed.
func (f *Copy) IsIgnored(name string) bool { return f.record.Private[name] }

// AtWork reports that the task has begun a stretch of work whose changes are not yet recorded.
func (f *Copy) AtWork() bool { return f.record.AtWork }

// Changes are the task's, as of its last stretch of work.
func (f *Copy) Changes() []Change { return f.record.Changes }

// Begin notes what others have changed since the task last worked, which is not the task's to undo.
func (f *Copy) Begin(ctx context.Context, l Listing) error {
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
func (f *Copy) End(ctx context.Context, l Listing, died time.Time) error {
	now, err := f.differing(ctx, l, true)
	if err != nil {
		return err
	}
	own, replaced := byPath(f.record.Changes), f.record.After
	var changes []Change
	var names []string
	for _, c := range now {
		theirs, shared := f.record.Others[c.Path]
		if _, wasOurs := own[c.Path]; !shared || wasOurs || theirs != c.Left {
			c.Shared = shared
			if !died.IsZero() && osutil.ModTime(filepath.Join(f.root, c.Path)).After(died) {
				c.Shared, f.record.Others[c.Path] = true, c.Left
			}
			changes = append(changes, c)
			if !c.LeftOut && !f.IsIgnored(c.Path) {
				names = append(names, c.Path)
			}
		}
	}
	f.record.After = ""
	if len(names) > 0 {
		if f.record.After, _, err = f.copyFiles(ctx, names, maxCompared, MaxCopy); err != nil {
			return err
		}
	}
	f.record.Changes, f.record.AtWork = changes, false
	if err := f.save(); err != nil || slices.Contains([]tree.ID{"", f.record.Before, f.record.After}, replaced) {
		return err
	}
	return os.Remove(f.trees.Path(replaced))
}

func byPath(changes []Change) map[string]Change {
	all := map[string]Change{}
	for _, c := range changes {
		all[c.Path] = c
	}
	return all
}
