package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// This file records a task's folder, so that what the task changed can be shown and undone.

const (
	maxFiles      = 100_000
	maxGitBytes   = 1 << 30
	maxPlainBytes = 256 << 20
	maxNamed      = 10 // changed files in a task's result
)

var errTooManyFiles = fmt.Errorf("it holds over %d files", maxFiles)

// A listing is the files of a task's folder, relative to it.
type listing struct {
	files   []string
	ignored []string // files and folders that are there, and are not the task's to change
	inGit   bool
}

// listFolder asks git, which changes nothing in the repository, or else walks the folder.
func (r *Runner) listFolder(ctx context.Context, dir string, withIgnored bool) (l listing, err error) {
	tops := []string{"."}
	if repo := (gitRepo{Dir: dir, Env: r.In.Env}); repo.Tracks(ctx) {
		l.inGit = true
		if tops, err = repo.List(ctx, "--cached", "--others"); err == nil && withIgnored {
			l.ignored, err = repo.List(ctx, "--others", "--ignored", "--directory")
			l.ignored = withoutParents(l.ignored)
		}
	}
	// These change by themselves while a task runs.
	own := slices.DeleteFunc([]string{osutil.Resolve(r.Home.Dir), r.In.StateDir}, func(own string) bool { return openclaw.Within(own, dir) })
	for _, top := range tops { // git lists a submodule as one name
		err = errors.Join(err, filepath.WalkDir(filepath.Join(dir, top), func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // what is gone or cannot be read is not copied
			}
			name, _ := filepath.Rel(dir, path) // it lies within
			isOwn := slices.ContainsFunc(own, func(own string) bool {
				return strings.HasPrefix(path+string(os.PathSeparator), own+string(os.PathSeparator))
			})
			switch isLeftOut := isOwn || d.Name() == ".git" || d.Name() == "node_modules"; {
			case len(l.files) > maxFiles:
				return fs.SkipAll
			case isLeftOut && d.IsDir() && name != ".":
				return fs.SkipDir
			case !isLeftOut && !d.IsDir():
				l.files = append(l.files, name)
			}
			return ctx.Err()
		}))
	}
	if len(l.files) > maxFiles {
		return l, errTooManyFiles
	}
	return l, err
}

// withoutParents drops a folder that git lists, with its files, only because they all happen to be ignored.
func withoutParents(names []string) []string {
	isParent := map[string]bool{}
	for _, name := range names {
		isParent[filepath.Dir(name)] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return isParent[name] })
}

func (r *Runner) openCopy(t task.Task) (*snapshot.Folder, error) {
	return snapshot.OpenFolder(r.Store.Path(t.ID, "folder"), t.Spec.Dir)
}

// beginStretch copies the folder before the first turn, and later notes what others changed in it meanwhile.
// A folder that cannot be copied stops no task.
func (w *worker) beginStretch(ctx context.Context) (files task.Files) {
	t := w.now()
	if files = t.Files; w.spec.DryRun || files.NotRecorded != "" {
		return files
	}
	copied, err := w.openCopy(t)
	isFirst := errors.Is(err, fs.ErrNotExist) && t.Turns == 0
	if err == nil || isFirst {
		var l listing
		l, err = w.listFolder(ctx, w.spec.Dir, isFirst)
		switch limit := map[bool]int64{true: maxGitBytes, false: maxPlainBytes}[l.inGit]; {
		case err != nil:
		case isFirst:
			_, err = snapshot.RecordFolder(ctx, w.Store.Path(w.id, "folder"), w.spec.Dir, l.files, l.ignored, limit)
		case copied.AtWork():
			err = errors.Join(copied.End(ctx, l.files, w.lastWorked(w.id)), copied.Begin(ctx, l.files))
		default:
			err = copied.Begin(ctx, l.files)
		}
	}
	if files.Recording = err == nil; err != nil && ctx.Err() == nil {
		files.NotRecorded = w.in.Excerpt(err.Error(), 300)
		w.log(task.Lifecycle, "the folder was not copied, so auto diff and auto undo will not work: %v", err)
	}
	return files
}

// lastWorked is a little after the last event of a task whose worker died, as its agent takes a moment to stop.
func (r *Runner) lastWorked(id task.ID) (last time.Time) {
	const stopping = 5 * time.Second
	entries, _ := os.ReadDir(r.Store.Path(id, "")) // with no event, all that changed is someone else's
	for _, e := range entries {
		// Steering a task writes its log.
		if info, err := e.Info(); err == nil && e.Name() != "log.jsonl" && info.Mode().IsRegular() && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last.Add(stopping)
}

// endStretch records what the task has changed. died is as for [snapshot.Folder.End]. An interrupt does not cut it short.
func (r *Runner) endStretch(ctx context.Context, id task.ID, died time.Time) (task.Task, error) {
	t, err := r.Store.Get(string(id))
	if err != nil || !t.Files.Recording {
		return t, err
	}
	ctx = context.WithoutCancel(ctx)
	files := task.Files{Recorded: true}
	copied, err := r.openCopy(t)
	if err == nil {
		var l listing
		if l, err = r.listFolder(ctx, t.Spec.Dir, false); err == nil {
			err = copied.End(ctx, l.files, died)
		}
	}
	if err != nil {
		files = task.Files{NotRecorded: r.In.Excerpt(err.Error(), 300)}
	} else {
		files.Count = len(copied.Changes())
		for _, c := range copied.Changes()[:min(files.Count, maxNamed)] {
			files.Names = append(files.Names, r.In.Excerpt(c.Path, 200))
		}
	}
	return r.Store.Change(id, func(t *task.Task) error { t.Files = files; return nil })
}

// folderStamp changes when a file of the folder does.
func (w *worker) folderStamp(ctx context.Context) string {
	l, _ := w.listFolder(ctx, w.spec.Dir, false) // a part of the folder still shows most changes
	return snapshot.StampFiles(w.spec.Dir, l.files)
}
