package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// An UndoPlan sorts a task's changes by what an undo does with them. Those that are already undone are in neither.
type UndoPlan struct {
	PutBack []FileChange
	Edited  []FileChange // by someone else, so they are left alone
	// KeptIn is where new files go, if one may be all that is left of a file that was never copied.
	KeptIn string
}

// PlanUndo changes nothing.
func (f *Folder) PlanUndo() (plan UndoPlan, err error) {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return plan, err
	}
	defer before.close()
	for _, c := range f.record.Changes {
		var original fingerprint
		if e, existed := before.byPath[c.Path]; existed {
			original = e.fingerprint()
		}
		switch now, err := f.look(c.Path, entry{}); {
		case err != nil:
			return plan, err
		case now == original:
		case now != c.Left || c.Shared:
			plan.Edited = append(plan.Edited, c)
		default:
			plan.PutBack = append(plan.PutBack, c)
		}
	}
	isGone := func(name string) bool { return !present(filepath.Join(f.root, name)) }
	if slices.ContainsFunc(plan.PutBack, FileChange.isAdded) && slices.ContainsFunc(f.record.Ignored, isGone) {
		plan.KeptIn = f.store.Path("removed")
	}
	return plan, nil
}

func (c FileChange) isAdded() bool { return c.Kind == FileAdded }

// keepAdded unpacks the new files where a person can reach them.
func (f *Folder) keepAdded(plan UndoPlan) error {
	after, err := f.openSide(f.record.After)
	if err != nil {
		return err
	}
	defer after.close()
	if err := os.MkdirAll(plan.KeptIn, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(plan.KeptIn)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range plan.PutBack {
		if c.isAdded() {
			err = errors.Join(err, putBack(root, after.reader, after.byPath[c.Path]))
		}
	}
	return err
}

// Undo puts the files back one by one, and can be repeated. What it replaces stays in the record.
// It goes on past a file that it cannot put back, and no symlink leads it outside the folder.
func (f *Folder) Undo(plan UndoPlan) error {
	if plan.KeptIn != "" {
		if err := f.keepAdded(plan); err != nil {
			return fmt.Errorf("nothing was undone, as the new files could not be kept: %w", err)
		}
	}
	changes := plan.PutBack
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return err
	}
	defer before.close()
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	// New files go first, as one may stand where a folder was.
	for _, c := range changes {
		if c.Kind == FileAdded {
			errs = append(errs, root.Remove(c.Path))
			f.removeEmptied(root, filepath.Dir(c.Path))
		}
	}
	for _, c := range changes {
		if c.Kind == FileAdded {
			continue
		}
		if err := putBack(root, before.reader, before.byPath[c.Path]); err != nil {
			errs = append(errs, fmt.Errorf("put back %s: %w", c.Path, err))
		}
	}
	return errors.Join(errs...)
}

// removeEmptied removes the folders that held only new files. Like git, the copy knows no empty folder.
func (f *Folder) removeEmptied(root *os.Root, dir string) {
	for ; dir != "." && !slices.Contains(f.record.Ignored, dir); dir = filepath.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			return
		}
	}
}

func putBack(root *os.Root, reader *packReader, e entry) error {
	dir := filepath.Dir(e.Path)
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	draft := filepath.Join(dir, ".clawtriage-"+rand.Text())
	defer func() { _ = root.Remove(draft) }() // unless it was renamed
	if !e.Mode.IsRegular() {
		if err := root.Symlink(e.Link, draft); err != nil {
			return err
		}
		return root.Rename(draft, e.Path)
	}
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(reader.copyEntry(file, e), file.Chmod(e.Mode.Perm()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(draft, e.Path)
}
