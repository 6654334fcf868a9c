package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// An UndoPlan sorts a task's changes by what an undo does with them. Those that are already undone are in none.
type UndoPlan struct {
	PutBack []Change
	Edited  []Change // by someone else, so they are left alone
	NoCopy  []Change // so they are left alone too
}

// PlanUndo changes nothing.
func (f *Copy) PlanUndo() (plan UndoPlan, err error) {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return plan, err
	}
	defer before.close()
	for _, c := range f.record.Changes {
		switch now, differs := f.change(c.Path, before, false); {
		case !differs:
		case c.LeftOut, c.Kind == Added && f.isTooLarge(c.Path): // it may be a renamed one that has no copy
			plan.NoCopy = append(plan.NoCopy, c)
		case now.Left != c.Left || c.Shared:
			plan.Edited = append(plan.Edited, c)
		default:
			plan.PutBack = append(plan.PutBack, c)
		}
	}
	return plan, nil
}

func (f *Copy) isTooLarge(name string) bool {
	info, err := os.Lstat(filepath.Join(f.root, name))
	return err == nil && info.Size() > maxCopiedFile
}

// Undo puts the files back one by one, and can be repeated. It touches none until a copy of it is durable in aside.
// It goes on past a file that it cannot put back, and no symlink leads it outside the folder.
func (f *Copy) Undo(plan UndoPlan, aside string) error {
	if len(plan.PutBack) == 0 {
		return nil
	}
	if err := os.MkdirAll(f.root, f.record.Folders["."]|0o700); err != nil { // the task may have removed it
		return err
	}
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
	for _, added := range []bool{true, false} {
		for _, c := range plan.PutBack {
			if added != (c.Kind == Added) {
				continue
			}
			if err := f.undoChange(root, before, c, aside); err != nil {
				errs = append(errs, fmt.Errorf("undo %s: %w", c.Path, err))
			}
		}
	}
	return errors.Join(errs...)
}

func (f *Copy) undoChange(root *os.Root, before side, c Change, aside string) error {
	switch info, err := root.Lstat(c.Path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir():
		if err := removeFolders(root, c.Path); err != nil {
			return err
		}
	default:
		if err := CopyFile(f.root, aside, c.Path); err != nil {
			return fmt.Errorf("it cannot be set aside, so it stays: %w", err)
		}
	}
	if c.Kind == Added {
		defer f.removeEmptied(root, filepath.Dir(c.Path))
		return root.Remove(c.Path)
	}
	f.remakeFolder(root, filepath.Dir(c.Path))
	e := before.byPath[c.Path]
	return replaceFile(root, e, func(w io.Writer) error { return before.reader.CopyEntry(w, e) })
}

// removeFolders removes dir if it holds nothing but folders.
func removeFolders(root *os.Root, dir string) error {
	entries, _ := fs.ReadDir(root.FS(), filepath.ToSlash(dir)) // whatever stays fails the last step
	for _, e := range entries {
		if e.IsDir() {
			_ = removeFolders(root, filepath.Join(dir, e.Name()))
		}
	}
	return root.Remove(dir)
}

// remakeFolder keeps a private folder private. If it fails, so does the file that is put there.
func (f *Copy) remakeFolder(root *os.Root, dir string) {
	if mode, existed := f.record.Folders[dir]; existed && dir != "." {
		f.remakeFolder(root, filepath.Dir(dir))
		_ = root.Mkdir(dir, mode|0o700)
	}
}

// removeEmptied removes the new folders that held only new files.
func (f *Copy) removeEmptied(root *os.Root, dir string) {
	for ; dir != "." && f.record.Folders[dir] == 0 && !slices.Contains(f.record.Ignored, dir); dir = filepath.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			return
		}
	}
}
