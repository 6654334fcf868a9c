package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A treeID is the hash of a tree's names, modes and contents, so what has not changed is stored once.
type treeID string

// whole is the path of an item that is one file or folder, within its own tree.
const whole = "."

// An entry is a file, folder or symlink.
type entry struct {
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
	Entries []entry // each folder is followed by all that it holds
	Ends    []int64 // of the frames
}

const lengthSize = 8

func (x index) id() treeID {
	sum := sha256.New()
	for _, e := range x.Entries {
		fmt.Fprintf(sum, "%q %t %o %q %d %x\n", e.Path, e.Member, uint32(e.Mode), e.Link, e.Size, e.Hash)
	}
	return treeID(fmt.Sprintf("%.16x", sum.Sum(nil)))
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
		for above := e.Path; e.Member && above != whole; {
			above = filepath.Dir(above)
			if _, listed := isFolder[above]; listed {
				return false
			}
		}
		isFolder[e.Path] = e.Mode.IsDir()
	}
	return true
}

// holds reports whether path is outer, or lies under it.
func holds(outer, path string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return outer == whole || (ok && (rest == "" || os.IsPathSeparator(rest[0])))
}

// A tree is a stored set of files, open for reading.
type tree struct {
	index
	file *os.File
}

func (s *Store) treePath(id treeID) string { return s.Path("trees", filepath.Base(string(id))) }

// openTree reads and verifies a tree's index. Its contents are verified as they are read.
func (s *Store) openTree(id treeID) (*tree, error) {
	file, err := os.Open(s.treePath(id))
	if err != nil {
		return nil, fmt.Errorf("%w (%v)", ErrDamaged, err)
	}
	t := &tree{file: file}
	if err = t.readIndex(); err == nil && (t.id() != id || !t.isContained()) {
		err = ErrDamaged
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return t, nil
}

func (t *tree) readIndex() error {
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

func (t *tree) close() { _ = t.file.Close() }

func (t *tree) newReader() *packReader { return &packReader{in: t.file, ends: t.Ends} }

// copyEntry writes a file's content, and fails if that is not what was stored.
func (r *packReader) copyEntry(w io.Writer, e entry) error {
	sum := sha256.New()
	if err := r.copyTo(io.MultiWriter(w, sum), e.Offset, e.Size); err != nil {
		return err
	}
	if [sha256.Size]byte(sum.Sum(nil)) != e.Hash {
		return ErrDamaged
	}
	return nil
}

// verify reads all of a tree.
func (s *Store) verify(ctx context.Context, id treeID) error {
	t, err := s.openTree(id)
	if err != nil {
		return err
	}
	defer t.close()
	r := t.newReader()
	for _, e := range t.Entries {
		if e.Mode.IsRegular() && err == nil && ctx.Err() == nil {
			err = r.copyEntry(io.Discard, e)
		}
	}
	return err
}

// readText returns the content of a small item that is one file.
func (s *Store) readText(item Item) ([]byte, error) {
	t, err := s.openTree(item.Tree)
	if err != nil {
		return nil, err
	}
	defer t.close()
	var text bytes.Buffer
	if len(t.Entries) != 1 || !t.Entries[0].Mode.IsRegular() {
		return nil, ErrDamaged
	}
	err = t.newReader().copyEntry(&text, t.Entries[0])
	return text.Bytes(), err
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
