package queue

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

const patience = 30 * time.Second

func hint(t *testing.T, hints <-chan struct{}) (open bool) {
	t.Helper()
	select {
	case _, open = <-hints:
	case <-time.After(patience):
		t.Fatal("no hint")
	}
	return open
}

func awaitClose(t *testing.T, hints <-chan struct{}) {
	t.Helper()
	for open := true; open; {
		open = hint(t, hints)
	}
}

func TestWatchFollowsTheFolderWithoutTicks(t *testing.T) {
	top := filepath.Join(t.TempDir(), ".state")
	dir := filepath.Join(top, "logs", "inbox")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hints := Watch(ctx, 0, dir)
	hint(t, hints)
	// Few hints can be left over from an earlier step, so many need a live watch.
	deliver := func() {
		t.Helper()
		for range 20 {
			ok(t, os.MkdirAll(dir, 0o700))
			ok(t, os.WriteFile(filepath.Join(dir, ".part"), nil, 0o600))
			ok(t, os.Rename(filepath.Join(dir, ".part"), filepath.Join(dir, "file")))
			hint(t, hints)
		}
	}
	deliver()
	if runtime.GOOS != "windows" { // which needs a tick for these
		ok(t, os.RemoveAll(top))
		deliver()
		ok(t, os.Rename(dir, dir+".old"))
		deliver()
	}
	cancel()
	awaitClose(t, hints)
}

func TestWatchTicksWithoutEvents(t *testing.T) {
	refuse := func() (*fsnotify.Watcher, error) { return nil, errors.New("too many open files") }
	hints := watch(t.Context(), time.Millisecond, []string{t.TempDir()}, refuse)
	for range 3 {
		if !hint(t, hints) {
			t.Fatal("the channel was closed")
		}
	}
}

func TestWatchAfterParentIsRenamed(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "parent")
	dir := filepath.Join(parent, "inbox")
	ok(t, os.MkdirAll(dir, 0o700))
	w := &watcher{dirs: []string{dir}, open: fsnotify.NewWatcher, watched: map[string]os.FileInfo{}}
	defer w.reset()
	w.arm()
	if err := os.Rename(parent, parent+".old"); err != nil {
		t.Skipf("this system does not rename above a watched folder: %v", err)
	}
	ok(t, os.MkdirAll(dir, 0o700))
	w.arm() // as on a tick
	ok(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if !w.wait(ctx, nil) {
		t.Error("the new folder is not watched")
	}
}

func TestWatchHintsOnOverflow(t *testing.T) {
	opened := make(chan *fsnotify.Watcher, 4)
	dir := t.TempDir()
	hints := watch(t.Context(), 0, []string{dir}, func() (*fsnotify.Watcher, error) {
		w, err := fsnotify.NewWatcher()
		opened <- w
		return w, err
	})
	t.Cleanup(func() { awaitClose(t, hints) }) // before the folder is removed
	hint(t, hints)
	(<-opened).Errors <- fsnotify.ErrEventOverflow
	hint(t, hints)
	ok(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	hint(t, hints)
}

func TestWatchIgnoresNoise(t *testing.T) {
	top := t.TempDir()
	w := &watcher{dirs: []string{filepath.Join(top, "inbox")}}
	for e, want := range map[fsnotify.Event]bool{
		{Name: "inbox/a.json", Op: fsnotify.Create}: true,
		{Name: "inbox/a.json", Op: fsnotify.Write}:  true,
		{Name: "inbox", Op: fsnotify.Remove}:        true,
		{Name: "inbox/a.json", Op: fsnotify.Chmod}:  false,
		{Name: "inbox/.tmp-1", Op: fsnotify.Create}: false,
		{Name: "in", Op: fsnotify.Create}:           false,
		{Name: "inbox2", Op: fsnotify.Create}:       false,
	} {
		e.Name = filepath.Join(top, e.Name)
		if got := w.replaces(e) || w.changes(e); got != want {
			t.Errorf("%v gives a hint: %v", e, got)
		}
	}
}
