package folder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// This file chooses what a folder's copy holds, and tells whether a file has changed.

// The limits of a folder's copy.
const (
	MaxCopy        = 1 << 30
	maxCopiedFile  = 256 << 20
	maxCopiedFiles = 100_000
)

const separator = string(os.PathSeparator)

func isFolderName(name string) bool { return strings.HasSuffix(name, separator) }

// admit notes what git ignores, and returns the names that the record can judge.
// What lies where it never looked would pass for new.
func (f *Copy) admit(l Listing) []string {
	for _, name := range l.Ignored {
		f.record.Private[name] = true
	}
	names := slices.Clone(l.Files)
	if f.record.Version == 1 {
		return slices.DeleteFunc(names, func(name string) bool {
			return f.IsIgnored(name) || slices.Contains(strings.Split(name, separator), "node_modules") ||
				slices.ContainsFunc(f.record.Ignored, func(outer string) bool { return tree.Holds(outer, name) })
		})
	}
	for _, dir := range l.LeftOut {
		names = append(names, dir+separator)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		for dir := filepath.Dir(filepath.Clean(name)); dir != "."; dir = filepath.Dir(dir) {
			if f.record.LeftOut[dir+separator].Exists {
				return true
			}
		}
		return false
	})
}

// copyFiles stores the files that can be read and fit the limits. Ignored files give way first, and then large ones.
func (f *Copy) copyFiles(ctx context.Context, files []string, each, total int64) (tree.ID, map[string]bool, error) {
	rank := func(e tree.Entry) int64 {
		if f.IsIgnored(e.Path) {
			return each + e.Size
		}
		return e.Size
	}
	for tries := 1; ; tries++ {
		entries, copied, room := scanFiles(f.root, files), map[string]bool{}, total
		byRank := func(a, b tree.Entry) int { return cmp.Compare(rank(a), rank(b)) }
		for _, e := range slices.SortedStableFunc(slices.Values(entries), byRank) {
			if e.Size <= min(each, room) && len(copied) < maxCopiedFiles && isReadable(f.root, e) {
				copied[e.Path], room = true, room-e.Size
			}
		}
		id, _, err := f.trees.Write(ctx, f.root, slices.DeleteFunc(entries, func(e tree.Entry) bool { return !copied[e.Path] }))
		if !errors.Is(err, fs.ErrNotExist) || tries == 3 { // a program that runs meanwhile may remove a file
			return id, copied, err
		}
	}
}

func isReadable(root string, e tree.Entry) bool {
	if !e.Mode.IsRegular() {
		return true
	}
	file, err := os.Open(filepath.Join(root, e.Path))
	return err == nil && file.Close() == nil
}

// scanFiles leaves out whatever is not now a file or a symlink, or is reached through a symlink.
func scanFiles(root string, files []string) (entries []tree.Entry) {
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
		if found, err := tree.Scan(root, []string{name}); err == nil {
			entries = append(entries, found...)
		}
	}
	return entries
}

// StampFiles changes when one of the files is written, added or removed.
func StampFiles(root string, files []string) string { return tree.Stamp(scanFiles(root, files)) }

// stamp stands in for the content of a file or folder that has no copy. It goes by sizes and dates.
func (f *Copy) stamp(name string) fingerprint {
	entries, err := tree.Scan(f.root, []string{filepath.Clean(name)})
	if err == nil && len(entries) == 0 {
		return fingerprint{}
	}
	return fingerprint{Exists: true, Hash: sha256.Sum256([]byte(tree.Stamp(entries)))}
}

// look reads a file unless its size and date are those of old, which may be zero. One that cannot be read is stamped.
func look(root, name string, old tree.Entry) fingerprint {
	found := scanFiles(root, []string{name})
	if len(found) == 0 {
		return fingerprint{}
	}
	e := found[0]
	switch {
	case !e.Mode.IsRegular():
	case old.Path != "" && e.Size == old.Size && e.ModTime == old.ModTime:
		e.Hash = old.Hash
	case tree.ReadInto(io.Discard, filepath.Join(root, name), &e, nil) != nil:
		e.Hash = sha256.Sum256([]byte(tree.Stamp(found)))
	}
	return fingerprintOf(e)
}
