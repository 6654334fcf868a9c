//go:build linux

package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

func ids(all ...Snapshot) (ids []ID) {
	for _, snap := range all {
		ids = append(ids, snap.ID)
	}
	return ids
}

// wantOnly requires the store to hold these snapshots, whole, and no tree beside theirs.
func (f *fixture) wantOnly(kept ...Snapshot) {
	f.t.Helper()
	s := f.open()
	f.want("the snapshots", ids(must(s.List())...), ids(kept...))
	f.want("the trees", len(must(os.ReadDir(s.trees().Dir))), len(treesOf(kept)))
	for id := range treesOf(kept) {
		must(0, s.trees().Verify(f.t.Context(), id))
	}
}

func TestPruningKeepsTheNewestTheVersionBeforeAndThoseByHand(t *testing.T) {
	f := newFixture(t)
	byHand := must(f.open().Take(t.Context(), f.program(), true))
	f.take()
	f.Install(nextVersion)
	f.take()
	before := f.take()
	f.Install("2026.9.8")
	f.take()
	newest := f.take()
	f.wantOnly(newest, before, byHand)
	must(f.open().Remove(string(byHand.ID)[:6]))
	f.wantOnly(newest, before)
}

func TestAPartIsStoredOnce(t *testing.T) {
	f := newFixture(t)
	write(f.State("extensions/weather/index.js"), "one")
	first := must(f.open().Take(t.Context(), f.program(), true))
	write(f.State("extensions/weather/index.js"), "other")
	second := f.take()
	f.want("the trees of both", len(treesOf([]Snapshot{first, second})), len(first.Items)+1)
	f.wantOnly(second, first)
}

func TestLaterDamageDoesNotReplaceTheCopyOfABuild(t *testing.T) {
	f := newFixture(t)
	good := files(f.Pkg())
	f.take()
	write(f.Pkg(fake.GatewayChunk), fake.Crash)
	f.take()
	f.take()
	f.restore((*Difference).PackageEdits)
	f.wantFiles(f.Pkg(), good)
}

func TestASnapshotDatedAheadDoesNotStayTheNewest(t *testing.T) {
	f := newFixture(t)
	ahead := must(f.open().Take(t.Context(), f.program(), true))
	ahead.Taken = time.Now().AddDate(1, 0, 0)
	must(f.open().save(ahead))
	newest := f.take()
	f.want("the newest", must(f.open().Find("")).ID, newest.ID)
}

func TestAFileThatVanishesFailsNoCopy(t *testing.T) {
	f := newFixture(t)
	write(f.State("sessions/a"), "stays")
	write(f.State("sessions/b"), "goes")
	entries := must(tree.Scan(f.State(), []string{"sessions"}))
	must(0, os.Remove(f.State("sessions/b")))
	id, size, err := f.open().trees().Write(t.Context(), f.State(), entries)
	must(0, errors.Join(err, f.open().trees().Verify(t.Context(), id)))
	f.want("its size", size, int64(len("stays")))
}

func TestABrokenOrChangingInstallationReplacesNoSnapshot(t *testing.T) {
	for phrase, damage := range map[string]func(*fixture, *Store){
		"the database is damaged": func(f *fixture, _ *Store) { write(f.State(stateDB), strings.Repeat("junk", 2000)) },
		"package was not found":   func(f *fixture, _ *Store) { must(0, os.Remove(f.Pkg("package.json"))) },
		"changed while it was being copied": func(f *fixture, s *Store) {
			s.Progress = func(string) { f.Install("2026.10.10") }
		},
		"names no program that exists": func(f *fixture, _ *Store) {
			write(f.Home(fake.UnitFile), "[Service]\nExecStart="+f.Home("gone/node")+" "+f.Pkg("openclaw.mjs")+"\n")
		},
		"has yet to be finished": func(f *fixture, _ *Store) {
			write(f.Config(), "{")
			f.killAfter(f.plan(everything), 0)
		},
	} {
		t.Run(phrase, func(t *testing.T) {
			f := newFixture(t)
			good, s := f.take(), f.open()
			damage(f, s)
			_, err := s.Take(t.Context(), f.program(), false)
			f.wantError(err, phrase)
			f.wantOnly(good)
		})
	}
}

func TestASnapshotHoldsWhatALiveWALHolds(t *testing.T) {
	f := newFixture(t)
	kill := f.hold(f.State(stateDB), "in the WAL")
	before := files(f.Dir)
	f.take()
	f.wantFiles(f.Dir, before)
	kill()
	must(0, os.RemoveAll(f.State("state")))
	f.restore((*Difference).BrokenDatabases)
	f.want("the notes", f.notes(f.State(stateDB)), "before,in the WAL")
}

func TestARestoreIsExactAndMakesNoHardLink(t *testing.T) {
	f := newFixture(t)
	write(f.Pkg("odd \xff\n name"), "")
	write(f.Pkg("large"), strings.Repeat("three frames ", 2*tree.BlockSize/12))
	must(0, errors.Join(
		os.Chmod(f.Pkg("large"), 0o444), os.Chmod(f.Pkg("openclaw.mjs"), 0o777), os.Chmod(f.Pkg("dist"), 0o775),
		os.Mkdir(f.Pkg("empty"), 0o750), os.Symlink("../nowhere", f.Pkg("dangling")), os.Symlink(f.State(), f.Pkg("out")),
		os.Link(f.Pkg(fake.CoreChunk), f.Pkg("twin")),
	))
	before := files(f.Dir)
	f.take()
	must(0, errors.Join(os.RemoveAll(f.Pkg()), os.Remove(f.launcher())))
	f.restore((*Difference).PackageDamage)
	f.wantFiles(f.Dir, before)
	f.want("what differs", f.compare().Changes, []Change{})
	must(0, filepath.WalkDir(f.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			f.want("the links to "+path, must(d.Info()).Sys().(*syscall.Stat_t).Nlink, 1)
		}
		return err
	}))
}

// Invariant 7.
func TestCopiesAreOwnerOnlyAndTheirSecretsAreNotShown(t *testing.T) {
	f := newFixture(t)
	old, current := strings.Repeat("old", 8), strings.Repeat("new", 8)
	config := func(token, mode string) string {
		return "{\ngateway: {\nmode: '" + mode + "',\nauth: {token: '" + token + "'},\n},\n}\n"
	}
	write(f.Config(), config(old, "local"))
	snap := f.take()
	write(f.Config(), config(current, "remote"))
	shown := must(f.open().ConfigEdits(snap))
	r := f.restore((*Difference).Config)
	shown += r.Summary() + strings.Join(r.Advice(f.open().in), "") + read(f.open().historyPath(r)) + read(f.open().manifestPath(snap.ID))
	if !strings.Contains(shown, "remote") || strings.Contains(shown, old) || strings.Contains(shown, current) {
		t.Errorf("shown:\n%s", shown)
	}
	must(0, filepath.WalkDir(f.Home(".clawtriage"), func(path string, d fs.DirEntry, err error) error {
		// What is set aside keeps its mode, behind folders of ours.
		if err == nil && path != r.Moves[0].Aside {
			f.want("others' rights to "+path, must(d.Info()).Mode()&0o077, fs.FileMode(0))
		}
		return err
	}))
}
