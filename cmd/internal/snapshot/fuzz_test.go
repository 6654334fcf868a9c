//go:build linux

package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// A manifest that parses can be compared and planned without a panic, and plans no write among the user's files.
func FuzzManifest(f *testing.F) {
	world := fixtureIn(f, f.TempDir())
	write(world.Home(fake.UnitFile), "[Service]\nExecStart="+world.Pkg("openclaw.mjs")+"\nEnvironment=A=1\n")
	snap, s := world.take(), world.open()
	world.migrate()
	seed := strings.ReplaceAll(read(s.manifestPath(snap.ID)), world.Home(), "~")
	f.Add(seed)
	f.Add(strings.Replace(seed, `"systemd"`, `"other"`, 1))
	f.Add(strings.ReplaceAll(seed, ".npm-global/lib/node_modules/openclaw", "documents"))
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(strings.ReplaceAll(text, "~", world.Home()))
		snap, err := parseManifest(manifestID(data), data)
		if err != nil {
			return
		}
		for _, item := range snap.Items {
			if !holds(world.Home(), filepath.Clean(item.Path)) || !holds(world.Home(), filepath.Clean(item.Real)) {
				return // read nothing but the fixture
			}
		}
		d, err := s.Compare(t.Context(), snap, world.program(), "")
		if err != nil {
			return
		}
		r, err := s.Plan(d, d.Changes)
		for i := 0; err == nil && i < len(r.Moves); i++ {
			if m := r.Moves[i]; m.Target == world.Home() || m.Target == world.Home("documents") {
				t.Errorf("a %s would be written to %s", m.Kind, m.Target)
			}
		}
	})
}

// unpack stores data as the tree that its index describes, and extracts it. Only the stored content may appear, and only in its place.
func unpack(t *testing.T, data []byte) {
	dir := t.TempDir()
	s, outside := &Store{dir: dir}, filepath.Join(dir, "outside")
	write(s.treePath("draft"), string(data))
	draft := &tree{file: must(os.Open(s.treePath("draft")))}
	defer draft.close()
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
	must(0, os.Rename(s.treePath("draft"), s.treePath(draft.id())))
	top, to := draft.Entries[0], filepath.Join(dir, "staged")
	err := s.extract(t.Context(), draft.id(), map[string][]string{top.Path: {to}})
	if escaped := must(os.ReadDir(outside)); len(escaped) > 0 {
		t.Errorf("%s was written outside", escaped[0].Name())
	}
	if err == nil && top.Mode.IsRegular() && top.Mode&0o400 != 0 && sha256.Sum256([]byte(read(to))) != top.Hash {
		t.Error("other content than was stored passed")
	}
}

func treeFile(content string, entries []entry) []byte {
	file := bytes.NewBuffer(must(encoder()).EncodeAll([]byte(content), nil))
	must(0, writeIndex(file, index{Entries: entries, Ends: []int64{int64(file.Len())}}))
	return file.Bytes()
}

// FuzzTree damages a tree's file. Checksums stop most such damage, so it also makes a sound file of any index.
func FuzzTree(f *testing.F) {
	const content = "content"
	file := func(path string, member bool, offset, size int64) entry {
		return entry{Path: path, Member: member, Mode: 0o600, Offset: offset, Size: size, Hash: sha256.Sum256([]byte(content))}
	}
	folder := entry{Path: whole, Member: true, Mode: fs.ModeDir | 0o700}
	link := entry{Path: whole, Member: true, Mode: fs.ModeSymlink, Link: "outside"}
	for _, entries := range [][]entry{
		{file(whole, true, 0, 7)},
		{file(whole, true, -1, 7)},
		{file(whole, true, 1, 1<<63-1)},
		{folder, file("a", false, 0, 7)},
		{folder, file("../outside/a", true, 0, 7)},
		{link, file("a", false, 0, 7)},
		{link, file("a", true, 0, 7)},
	} {
		f.Add(treeFile(content, entries), must(json.Marshal(entries)))
	}
	f.Fuzz(func(t *testing.T, data, listed []byte) {
		unpack(t, data)
		var entries []entry
		if json.Unmarshal(listed, &entries) == nil {
			unpack(t, treeFile(content, entries))
		}
	})
}
