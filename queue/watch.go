package queue

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Watch returns a channel of hints that it is time to rescan dirs: one as soon as
// the watches are in place, one when a file in a folder changes or events may
// have been lost, and one every interval, if that is positive. Hints that are not
// yet received merge into one. Hidden files and changes of mode are ignored.
//
// A folder may be missing, removed or replaced at any time. The renaming of a
// folder above it, and on Windows any replacement, is noticed at the next interval.
// Where the system gives no events, the interval alone gives hints. The channel is
// closed when ctx ends.
func Watch(ctx context.Context, every time.Duration, dirs ...string) <-chan struct{} {
	return watch(ctx, every, dirs, fsnotify.NewWatcher)
}

func watch(ctx context.Context, every time.Duration, dirs []string, open func() (*fsnotify.Watcher, error)) <-chan struct{} {
	w := &watcher{open: open, watched: map[string]fs.FileInfo{}}
	for _, dir := range dirs {
		if abs, err := filepath.Abs(dir); err == nil {
			w.dirs = append(w.dirs, abs)
		}
	}
	hints := make(chan struct{}, 1)
	go func() {
		defer close(hints)
		defer w.reset()
		ticks := time.Tick(every)
		for ok := true; ok; ok = w.wait(ctx, ticks) {
			w.arm()
			select {
			case hints <- struct{}{}:
			default:
			}
		}
	}()
	return hints
}

// watcher keeps a watch on each folder or, while that is missing, on the nearest
// folder above it.
type watcher struct {
	dirs    []string
	open    func() (*fsnotify.Watcher, error)
	notify  *fsnotify.Watcher      // nil while the system refuses one
	watched map[string]fs.FileInfo // the folder that each watch is on
}

// wait blocks until a hint is due, and returns false if ctx ends first.
func (w *watcher) wait(ctx context.Context, ticks <-chan time.Time) bool {
	var (
		events <-chan fsnotify.Event
		errs   <-chan error
	)
	if w.notify != nil {
		events, errs = w.notify.Events, w.notify.Errors
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-ticks:
			return true
		case <-errs:
			w.reset() // a lost event may have been the end of a watch
			return true
		case e, ok := <-events:
			if !ok || w.replaces(e) {
				w.reset()
				return true
			}
			if w.changes(e) {
				return true
			}
		}
	}
}

// replaces reports whether one of the folders, or a folder above, came or went.
func (w *watcher) replaces(e fsnotify.Event) bool {
	const sep = string(filepath.Separator)
	return e.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename) &&
		slices.ContainsFunc(w.dirs, func(dir string) bool {
			return strings.HasPrefix(dir+sep, filepath.Clean(e.Name)+sep)
		})
}

// changes reports whether a visible file in one of the folders changed.
func (w *watcher) changes(e fsnotify.Event) bool {
	return e.Op != fsnotify.Chmod && !strings.HasPrefix(filepath.Base(e.Name), ".") &&
		slices.Contains(w.dirs, filepath.Dir(e.Name))
}

// arm puts the watches where they belong now. It looks again after placing them,
// since a folder that appeared in between sent no event.
func (w *watcher) arm() {
	const tries = 8 // then the next event or interval continues
	for range tries {
		want := map[string]fs.FileInfo{}
		for _, dir := range w.dirs {
			if path, info := nearestDir(dir); info != nil {
				want[path] = info
			}
		}
		for path, info := range w.watched {
			if !os.SameFile(info, want[path]) {
				w.reset()
				break
			}
		}
		if len(want) == len(w.watched) {
			return
		}
		if w.notify == nil {
			notify, err := w.open()
			if err != nil {
				return
			}
			w.notify = notify
		}
		for path, info := range want {
			if w.watched[path] == nil && w.notify.Add(path) == nil {
				w.watched[path] = info
			}
		}
	}
}

// reset drops every watch. The hint that follows covers what is missed meanwhile.
func (w *watcher) reset() {
	if w.notify != nil {
		_ = w.notify.Close()
	}
	w.notify = nil
	clear(w.watched)
}

// nearestDir returns path, or else the closest folder above it that exists.
func nearestDir(path string) (string, fs.FileInfo) {
	for {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return path, info
		}
		parent := filepath.Dir(path)
		if parent == path {
			return "", nil
		}
		path = parent
	}
}
