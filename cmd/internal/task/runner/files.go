package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
)

// This file records a task's folders, so that what the task changed can be shown and undone.

const maxNamed = 10 // changed files in a task's result

// A place is the task's folder or a --scope folder. Each has a copy of its own.
type place struct {
	dir    string
	prefix string   // leads to it from the task's folder
	key    string   // names its copy within the task's own folder
	skip   []string // the places before it, which it may hold
	copied *folder.Copy
}

// placesOf begins with the task's folder, and leaves out a scope that lies in an earlier place.
func placesOf(spec task.Spec) []place {
	places, earlier := []place{{dir: spec.Dir, key: "folder"}}, []string{spec.Dir}
	for i, dir := range spec.Scope {
		// By name alone, so that the answer is the same throughout the task.
		if slices.ContainsFunc(earlier, func(outer string) bool { return filepath.IsLocal(relative(outer, dir)) }) {
			continue
		}
		places = append(places, place{dir: dir, prefix: relative(spec.Dir, dir), key: fmt.Sprint("scope-", i+1), skip: earlier})
		earlier = append(slices.Clip(earlier), dir)
	}
	return places
}

// relative is path itself if it is on another volume.
func relative(from, path string) string {
	if rel, err := filepath.Rel(from, path); err == nil {
		return rel
	}
	return path
}

// pathFrom undoes relative.
func pathFrom(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// holds reports a path that is below the place, and in none of those before it.
func (p place) holds(path string) bool {
	isIn := func(dir string) bool { return filepath.IsLocal(relative(dir, path)) }
	return path != p.dir && isIn(p.dir) && !slices.ContainsFunc(p.skip, isIn)
}

// name is how the user knows a changed file.
func (p place) name(c folder.Change) string {
	if p.prefix == "" {
		return filepath.ToSlash(c.Path)
	}
	return filepath.ToSlash(p.prefix) + "/" + filepath.ToSlash(c.Path)
}

// openPlaces returns those that have a copy, as the task's folder must.
func (r *Runner) openPlaces(t task.Task) (places []place, err error) {
	for i, p := range placesOf(t.Spec) {
		if p.copied, err = folder.Open(r.Store.Path(t.ID, p.key), p.dir); err == nil {
			places = append(places, p)
		} else if i == 0 || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return places, nil
}

// listFolder passes over some folders within dir. With an error, it returns what it had found.
func (r *Runner) listFolder(ctx context.Context, dir string, skip ...string) (folder.Listing, error) {
	// These change by themselves while a task runs.
	own := slices.DeleteFunc([]string{osutil.Resolve(r.Home.Dir), r.In.StateDir}, func(own string) bool {
		return openclaw.Within(own, dir)
	})
	return folder.List(ctx, dir, r.In.Env, slices.Concat(own, skip))
}

// listPlace takes a folder that is gone for an empty one.
func (r *Runner) listPlace(ctx context.Context, p place) (folder.Listing, error) {
	l, err := r.listFolder(ctx, p.dir, p.skip...)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	return l, err
}

// beginStretch copies the folders before the first turn, and later notes what others changed in them meanwhile.
// A folder that cannot be copied stops no task.
func (w *worker) beginStretch(ctx context.Context) (files task.Files) {
	t := w.now()
	files = t.Files
	if w.spec.DryRun || files.NotRecorded != "" {
		return files
	}
	places, err := w.openPlaces(t)
	if errors.Is(err, fs.ErrNotExist) && t.Turns == 0 {
		err = w.recordStart(ctx)
	} else if err == nil {
		err = w.recordResume(ctx, places)
	}
	files.Recording = err == nil
	if err != nil && ctx.Err() == nil {
		files.NotRecorded = w.in.Excerpt(err.Error(), 300)
		w.log(task.Lifecycle, "the folder was not copied, so auto diff and auto undo will not work: %v", err)
	}
	return files
}

// recordStart copies the task's folder last, since that copy says that the start is recorded.
func (w *worker) recordStart(ctx context.Context) error {
	var repos []string
	for i, p := range slices.Backward(placesOf(w.spec)) {
		l, err := w.listPlace(ctx, p)
		repos = append(repos, l.Repos...)
		if err == nil && i == 0 {
			err = w.recordRepos(ctx, repos)
		}
		if err == nil {
			_, err = folder.Record(ctx, w.Store.Path(w.id, p.key), p.dir, l, folder.MaxCopy)
		}
		if err != nil && (i == 0 || ctx.Err() != nil) {
			return err
		} else if err != nil {
			w.log(task.Lifecycle, "%s was not copied, so auto diff and auto undo leave it out: %v", p.dir, err)
		}
	}
	return nil
}

func (w *worker) recordResume(ctx context.Context, places []place) error {
	if places[0].copied.AtWork() {
		if _, err := w.recordEnd(ctx, w.id, places, w.lastWorked(w.id)); err != nil {
			return err
		}
	}
	if _, err := w.updateRepos(ctx, w.id, (*folder.RepoRecord).Resume); err != nil {
		return err
	}
	for _, p := range places {
		l, err := w.listPlace(ctx, p)
		if err == nil {
			err = p.copied.Begin(ctx, l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) recordEnd(ctx context.Context, id task.ID, places []place, died time.Time) (task.Files, error) {
	repos, err := r.updateRepos(ctx, id, func(record *folder.RepoRecord, now folder.RepoState) { record.End(now, died) })
	if err != nil {
		return task.Files{}, err
	}
	files := task.Files{Recorded: true, Git: slices.ContainsFunc(repos, folder.RepoRecord.Changed)}
	for _, p := range places {
		l, err := r.listPlace(ctx, p)
		if err == nil {
			err = p.copied.End(ctx, l, died)
		}
		if err != nil {
			return task.Files{}, err
		}
		for _, c := range p.copied.Changes() {
			if files.Count++; len(files.Names) < maxNamed {
				files.Names = append(files.Names, r.In.Excerpt(p.name(c), 200))
			}
			if c.LeftOut && len(files.NoCopy) < maxNamed {
				files.NoCopy = append(files.NoCopy, r.In.Excerpt(p.name(c), 200))
			}
		}
	}
	return files, nil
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

// endStretch records what the task has changed. died is as for [folder.Copy.End].
// An interrupt does not cut it short.
func (r *Runner) endStretch(ctx context.Context, id task.ID, died time.Time) (task.Task, error) {
	t, err := r.Store.Get(string(id))
	if err != nil || !t.Files.Recording {
		return t, err
	}
	var files task.Files
	places, err := r.openPlaces(t)
	if err == nil {
		files, err = r.recordEnd(context.WithoutCancel(ctx), id, places, died)
	}
	if err != nil {
		files.NotRecorded = r.In.Excerpt(err.Error(), 300)
	}
	files.Scopes = len(t.Spec.Scope) > 0 && len(places) == len(placesOf(t.Spec))
	return r.Store.Change(id, func(t *task.Task) error { t.Files = files; return nil })
}

// folderStamp changes when a file of the folder does.
func (w *worker) folderStamp(ctx context.Context) string {
	l, _ := w.listFolder(ctx, w.spec.Dir) // a part of the folder still shows most changes
	return folder.StampFiles(w.spec.Dir, l.Files)
}
