// Package tree stores sets of files, compressed and verified, and writes them out again.
// Snapshots and the copy of a task's folder are both made of trees.
package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// ErrDamaged means that a stored copy is not what was stored.
var ErrDamaged = errors.New("is damaged")

// An ID is the hash of a tree's names, modes and contents, so what has not changed is stored once.
type ID string

// Whole is the path of an item that is one file or folder, within its own tree.
const Whole = "."

// An Entry is a file, folder or symlink.
type Entry struct {
	Path    string
	Member  bool // nothing above it is in the tree
	Mode    fs.FileMode
	ModTime int64 // in Unix nanoseconds
	Link    string
	Offset  int64 // of its content in the stream
	Size    int64
	Hash    [sha256.Size]byte
}

// An index ends a tree's file. The file is zstd frames of the contents, then
// one of the index as gob, which keeps any name exactly, then that frame's length.
type index struct {
	Entries []Entry // each folder is followed by all that it holds
	Ends    []int64 // of the frames
}

const lengthSize = 8

func (x index) id() ID {
	sum := sha256.New()
	for _, e := range x.Entries {
		fmt.Fprintf(sum, "%q %t %o %q %d %x\n", e.Path, e.Member, uint32(e.Mode), e.Link, e.Size, e.Hash)
	}
	return ID(fmt.Sprintf("%.16x", sum.Sum(nil)))
}

// isContained reports that no entry leaves the tree, by its name or through a symlink of the tree.
func (x index) isContained() bool {
	isFolder := map[string]bool{} // of each path so far
	for _, e := range x.Entries {
		if !filepath.IsLocal(e.Path) || e.Path != filepath.Clean(e.Path) {
			return false
		}
		if !e.Member && !isFolder[filepath.Dir(e.Path)] {
			return false
		}
		for above := e.Path; e.Member && above != Whole; {
			above = filepath.Dir(above)
			if _, listed := isFolder[above]; listed {
				return false
			}
		}
		isFolder[e.Path] = e.Mode.IsDir()
	}
	return true
}

// Holds reports whether path is outer, or lies under it.
func Holds(outer, path string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return outer == Whole || (ok && (rest == "" || os.IsPathSeparator(rest[0])))
}

// A Tree is a stored set of files, open for reading.
type Tree struct {
	index
	file *os.File
}

// A Store is a folder of trees, each in one file that is named by its ID.
type Store struct{ Dir string }

// StoreIn returns the store that belongs to the records in dir.
func StoreIn(dir string) Store { return Store{filepath.Join(dir, "trees")} }

// Path is the file of a tree.
func (s Store) Path(id ID) string { return filepath.Join(s.Dir, filepath.Base(string(id))) }

// Open reads and verifies a tree's index. Its contents are verified as they are read.
func (s Store) Open(id ID) (*Tree, error) {
	file, err := os.Open(s.Path(id))
	if err != nil {
		return nil, fmt.Errorf("%w (%v)", ErrDamaged, err)
	}
	t := &Tree{file: file}
	if err = t.readIndex(); err == nil && (t.id() != id || !t.isContained()) {
		err = ErrDamaged
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return t, nil
}

func (t *Tree) readIndex() error {
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	var length [lengthSize]byte
	end := info.Size() - lengthSize
	if _, err := t.file.ReadAt(length[:], end); err != nil {
		return ErrDamaged
	}
	size := int64(binary.BigEndian.Uint64(length[:]))
	_, plain, err := readFrame(t.file, end-size, size, nil, nil)
	if err == nil && gob.NewDecoder(bytes.NewReader(plain)).Decode(&t.index) != nil {
		return ErrDamaged
	}
	return err
}

// Close ends the use of the tree and its readers.
func (t *Tree) Close() { _ = t.file.Close() }

// NewReader returns a reader of the tree's contents.
func (t *Tree) NewReader() *Reader { return &Reader{in: t.file, ends: t.Ends} }

// CopyEntry writes a file's content, and fails if that is not what was stored.
func (r *Reader) CopyEntry(w io.Writer, e Entry) error {
	sum := sha256.New()
	if err := r.copyTo(io.MultiWriter(w, sum), e.Offset, e.Size); err != nil {
		return err
	}
	if [sha256.Size]byte(sum.Sum(nil)) != e.Hash {
		return ErrDamaged
	}
	return nil
}

// Verify reads all of a tree.
func (s Store) Verify(ctx context.Context, id ID) error {
	t, err := s.Open(id)
	if err != nil {
		return err
	}
	defer t.Close()
	r := t.NewReader()
	for _, e := range t.Entries {
		if e.Mode.IsRegular() && err == nil && ctx.Err() == nil {
			err = r.CopyEntry(io.Discard, e)
		}
	}
	return err
}

// inParallel gives runs of neighbouring items to several goroutines.
func inParallel[T any](ctx context.Context, items []T, do func(run []T) error) error {
	const runLength = 1000
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	for run := range slices.Chunk(items, runLength) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return do(run)
		})
	}
	return group.Wait()
}
