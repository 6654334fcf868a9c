package tree

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Differing lists the outermost paths of a tree that are missing under root, or
// are not what was stored. It reads every file. What was added since is ignored.
func (t *Tree) Differing(ctx context.Context, root string) ([]string, error) {
	var paths []string
	var alike []Entry
	for _, e := range t.Entries {
		switch {
		case len(paths) > 0 && Holds(paths[len(paths)-1], e.Path):
		case !looksLike(e, filepath.Join(root, e.Path)):
			paths = append(paths, e.Path)
		case e.Mode.IsRegular():
			alike = append(alike, e)
		}
	}
	var mu sync.Mutex
	err := inParallel(ctx, alike, func(run []Entry) error {
		buffer := make([]byte, 128<<10)
		for _, e := range run {
			var live Entry
			if ReadInto(io.Discard, filepath.Join(root, e.Path), &live, buffer) != nil || live.Hash != e.Hash {
				mu.Lock()
				paths = append(paths, e.Path)
				mu.Unlock()
			}
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

// IsBroken tells, of a file that differs from e, damage from an edit: it is gone, empty or zeroed, or has changed unwritten.
func (e Entry) IsBroken(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !e.Mode.IsRegular() || info.ModTime().UnixNano() == e.ModTime {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var start [16]byte
	n, _ := file.Read(start[:])
	return bytes.Count(start[:n], []byte{0}) == n
}

// looksLike compares all but a file's content. Of the permissions, only one that the owner has lost counts.
func looksLike(e Entry, path string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != e.Mode.Type() {
		return false
	}
	if e.Link != "" {
		link, err := os.Readlink(path)
		return err == nil && link == e.Link
	}
	const readAndRun = 0o500
	return e.Mode&readAndRun&^info.Mode() == 0 && (e.Mode.IsDir() || info.Size() == e.Size)
}
