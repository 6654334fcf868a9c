//go:build linux

package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// mountDisk makes dir a file system of its own, with just over what a snapshot must leave free.
func mountDisk(t *testing.T, dir string) string {
	must(0, os.MkdirAll(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", tree.KeepFree+6<<20)); err != nil {
		t.Skipf("mounting a tmpfs needs root: %v", err)
	}
	t.Cleanup(func() { must(0, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func onSmallDisk(t *testing.T) *fixture {
	t.Parallel()
	return fixtureIn(t, mountDisk(t, t.TempDir()))
}

// leaveFree resizes the fixture's disk.
func (f *fixture) leaveFree(bytes int64) {
	var disk syscall.Statfs_t
	must(0, syscall.Statfs(f.Dir, &disk))
	used := int64(disk.Blocks-disk.Bfree) * int64(disk.Bsize) //nolint:unconvert // its type varies by architecture
	must(0, syscall.Mount("", f.Dir, "", syscall.MS_REMOUNT, fmt.Sprint("size=", used+bytes)))
}

func TestNoSnapshotLeavesUnderAGibibyteFree(t *testing.T) {
	f := onSmallDisk(t)
	good := f.take()
	f.Install(nextVersion)
	write(f.Pkg("noise"), string(must(io.ReadAll(io.LimitReader(rand.Reader, 2*tree.BlockSize)))))
	for _, free := range []int64{tree.KeepFree + 3*tree.BlockSize/2, tree.KeepFree - 1<<20, 0} {
		f.leaveFree(free)
		if _, err := f.open().Take(t.Context(), f.program(), false); !errors.Is(err, tree.ErrNoRoom) {
			t.Fatalf("with %d bytes free: %v", free, err)
		}
		f.wantOnly(good)
	}
}

func TestAFullDiskDuringARestoreLeavesNoLess(t *testing.T) {
	t.Parallel()
	const page = 4 << 10
	fillAtStop := func(free int64) func(*fixture) {
		return func(f *fixture) { f.onStop = func() { f.onStop = nil; f.leaveFree(free) } }
	}
	for name, fill := range map[string]func(*fixture){
		"full from the start":       func(f *fixture) { f.leaveFree(0) },
		"no room to unpack":         func(f *fixture) { f.leaveFree(1 << 20) },
		"full at the stop":          fillAtStop(0),
		"room for a record, no WAL": fillAtStop(page),
		"room for little more":      fillAtStop(3 * page),
	} {
		t.Run(name, func(t *testing.T) {
			f := onSmallDisk(t)
			snap := f.take()
			f.migrate()
			f.hold(f.State(stateDB), strings.Repeat("x", 16*page))()
			before, r := files(f.Dir), f.plan(withState)
			fill(f)
			if err := f.run(r); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, tree.ErrNoRoom) {
				t.Fatalf("got %v", err)
			}
			f.wantFiles(f.Dir, before)

			f.leaveFree(tree.KeepFree)
			must(f.resume())
			if f.program().Package().Version == nextVersion {
				f.wantFiles(f.Dir, before)
				f.restore(withState)
			}
			f.want("restored", f.notes(f.State(stateDB)), "before")
			f.undo()
			f.wantFiles(f.Dir, before)
			f.wantOnly(snap)
		})
	}
}

func TestWhatOurHomeCannotReachIsSetAsideOnItsOwnDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mountDisk(t, filepath.Join(dir, "home/.clawtriage"))
	f := fixtureIn(t, dir)
	f.take()
	f.migrate()
	r := f.restore(withState)
	f.want("the version", f.program().Package().Version, fake.Installed)
	f.want("where", r.SetAside(), []string{f.State("state/.clawtriage-" + string(r.ID))})
	f.want("the next snapshot's items", len(f.take().Items), 4)
	f.undo()
	f.want("the notes", f.notes(f.State(stateDB)), "before,after")
}
