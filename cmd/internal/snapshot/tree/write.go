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

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Scan lists the members of root and all that they hold, following no symlink.
// Sockets and devices are left out, and so is what has gone meanwhile.
func Scan(root string, members []string) (entries []Entry, err error) {
	for _, member := range members {
		top := filepath.Join(root, member)
		err := filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = d.Info()
			}
			if (path != top || member != Whole) && errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err != nil {
				return err
			}
			e := Entry{
				Path: filepath.Join(member, path[len(top):]), Member: path == top,
				Mode: info.Mode() & (fs.ModeType | fs.ModePerm), ModTime: info.ModTime().UnixNano(),
			}
			switch e.Mode.Type() {
			case fs.ModeSymlink:
				e.Link, err = os.Readlink(path)
			case 0:
				e.Size = info.Size()
			case fs.ModeDir:
			default:
				return nil
			}
			entries = append(entries, e)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Stamp changes when a scanned file is written, added or removed.
func Stamp(entries []Entry) string {
	sum := sha256.New()
	for _, e := range entries {
		fmt.Fprintln(sum, e.Path, e.Mode, e.ModTime, e.Size, e.Link)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// Write stores the scanned entries of root durably, and returns the tree's id and plain size.
// A file that has gone since the scan is left out.
func (s Store) Write(ctx context.Context, root string, entries []Entry) (id ID, size int64, err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", 0, err
	}
	draft, err := os.CreateTemp(s.Dir, "draft-")
	if err != nil {
		return "", 0, err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }()
	pack, err := newPackWriter(&roomWriter{ctx: ctx, file: draft})
	if err != nil {
		return "", 0, err
	}
	defer pack.stop()

	buffer := make([]byte, 128<<10)
	var kept []Entry
	for i := range entries {
		e := &entries[i]
		if e.Mode.IsRegular() {
			if err := ReadInto(pack, filepath.Join(root, e.Path), e, buffer); errors.Is(err, fs.ErrNotExist) && e.Path != Whole {
				continue
			} else if err != nil {
				return "", 0, err
			}
			e.Offset, size = size, size+e.Size
		}
		kept = append(kept, *e)
	}
	if err := pack.flush(); err != nil {
		return "", 0, err
	}
	x := index{Entries: kept, Ends: pack.ends}
	if err := errors.Join(writeIndex(draft, x), draft.Sync(), draft.Close()); err != nil {
		return "", 0, err
	}
	id = x.id()
	return id, size, Rename(draft.Name(), s.Path(id))
}

// ReadInto copies a file, and records the size and hash of what was read.
func ReadInto(w io.Writer, path string, e *Entry, buffer []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	e.Size, err = io.CopyBuffer(io.MultiWriter(w, sum), struct{ io.Reader }{file}, buffer)
	sum.Sum(e.Hash[:0])
	return err
}

func writeIndex(w io.Writer, x index) error {
	enc, err := encoder()
	if err != nil {
		return err
	}
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(x); err != nil {
		return err
	}
	frame := enc.EncodeAll(plain.Bytes(), nil)
	_, err = w.Write(binary.BigEndian.AppendUint64(frame, uint64(len(frame))))
	return err
}

// Rename is the one step by which a tree, or a file of the installation, appears or goes. It is durable.
func Rename(from, to string) error {
	crashpoint.At("before rename", to)
	defer crashpoint.At("after rename", to)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return osutil.SyncDir(filepath.Dir(to))
}
