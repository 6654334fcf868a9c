package folder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// SameFile reports whether name is a file or symlink in both folders, with the same content.
func SameFile(a, b, name string) bool {
	one, other := look(a, name, tree.Entry{}), look(b, name, tree.Entry{})
	return one.Exists && other.Exists && one.Hash == other.Hash && one.Link == other.Link
}

// CopyFile durably copies a file or symlink from one folder to the same name in another, which it does not leave.
// If that folder is missing, it is made owner-only.
func CopyFile(from, to, name string) error {
	found, err := tree.Scan(from, []string{name})
	if err != nil {
		return err
	}
	if len(found) != 1 || found[0].Mode.IsDir() {
		return fmt.Errorf("%s is not a file", filepath.Join(from, name))
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	fill := func(w io.Writer) error { return tree.ReadInto(w, filepath.Join(from, name), &tree.Entry{}, nil) }
	if err := replaceFile(root, found[0], fill); err != nil {
		return err
	}
	return osutil.SyncDir(filepath.Dir(filepath.Join(to, name)))
}

// replaceFile makes e appear whole, or not at all. fill writes the content of a regular file.
func replaceFile(root *os.Root, e tree.Entry, fill func(io.Writer) error) error {
	dir := filepath.Dir(e.Path)
	if err := root.MkdirAll(dir, fs.ModePerm); err != nil {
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
	if err := errors.Join(fill(file), file.Chmod(e.Mode.Perm()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(draft, e.Path)
}
