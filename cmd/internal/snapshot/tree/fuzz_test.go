//go:build linux

package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(text), 0o644))
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// unpack stores data as the tree that its index describes, and extracts it. Only the stored content may appear, and only in its place.
func unpack(t *testing.T, data []byte) {
	dir := t.TempDir()
	s, outside := StoreIn(dir), filepath.Join(dir, "outside")
	write(s.Path("draft"), string(data))
	draft := &Tree{file: must(os.Open(s.Path("draft")))}
	defer draft.Close()
	if draft.readIndex() != nil || len(draft.Entries) == 0 {
		return
	}
	for _, e := range draft.Entries {
		if e.Link != "" && e.Link != "outside" {
			return // were the check to fail, another link could lead out of the test's folder
		}
		if strings.Contains(e.Path, "../..") {
			return
		}
	}
	must(0, os.Mkdir(outside, 0o700))
	must(0, os.Rename(s.Path("draft"), s.Path(draft.id())))
	top, to := draft.Entries[0], filepath.Join(dir, "staged")
	err := s.Extract(t.Context(), draft.id(), map[string][]string{top.Path: {to}})
	if escaped := must(os.ReadDir(outside)); len(escaped) > 0 {
		t.Errorf("%s was written outside", escaped[0].Name())
	}
	if err == nil && top.Mode.IsRegular() && top.Mode&0o400 != 0 && sha256.Sum256([]byte(read(to))) != top.Hash {
		t.Error("other content than was stored passed")
	}
}

func treeFile(content string, entries []Entry) []byte {
	file := bytes.NewBuffer(must(encoder()).EncodeAll([]byte(content), nil))
	must(0, writeIndex(file, index{Entries: entries, Ends: []int64{int64(file.Len())}}))
	return file.Bytes()
}

// FuzzTree damages a tree's file. Checksums stop most such damage, so it also makes a sound file of any index.
func FuzzTree(f *testing.F) {
	const content = "content"
	file := func(path string, member bool, offset, size int64) Entry {
		return Entry{Path: path, Member: member, Mode: 0o600, Offset: offset, Size: size, Hash: sha256.Sum256([]byte(content))}
	}
	folder := Entry{Path: Whole, Member: true, Mode: fs.ModeDir | 0o700}
	link := Entry{Path: Whole, Member: true, Mode: fs.ModeSymlink, Link: "outside"}
	for _, entries := range [][]Entry{
		{file(Whole, true, 0, 7)},
		{file(Whole, true, -1, 7)},
		{file(Whole, true, 1, 1<<63-1)},
		{folder, file("a", false, 0, 7)},
		{folder, file("../outside/a", true, 0, 7)},
		{link, file("a", false, 0, 7)},
		{link, file("a", true, 0, 7)},
	} {
		f.Add(treeFile(content, entries), must(json.Marshal(entries)))
	}
	f.Fuzz(func(t *testing.T, data, listed []byte) {
		unpack(t, data)
		var entries []Entry
		if json.Unmarshal(listed, &entries) == nil {
			unpack(t, treeFile(content, entries))
		}
	})
}
