package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
)

// This file undoes what a task changed, and destroys nothing (invariant 9).

// An Undone names the files that an undo put back or removed, and those that it left.
type Undone struct {
	PutBack []string `json:"putBack"`
	Removed []string `json:"removed"`
	Edited  []string `json:"leftAlone"` // as they were edited since
	NoCopy  []string `json:"noCopy"`
	Git     []string `json:"git"`              // what became of each repository that the task changed
	KeptIn  string   `json:"keptIn,omitempty"` // has all that it replaced or removed
}

type undoPlan struct {
	places  []place
	files   []folder.UndoPlan // for each place
	records []folder.RepoRecord
	repos   []folder.RepoUndo // for the records that changed
	shown   Undone
}

func (p undoPlan) isEmpty() bool {
	return len(p.shown.PutBack)+len(p.shown.Removed) == 0 &&
		!slices.ContainsFunc(p.repos, func(u folder.RepoUndo) bool { return u.Obstacle == "" })
}

// Undo puts back what an ended or paused task changed, if confirm agrees.
func (r *Runner) Undo(ctx context.Context, t task.Task, confirm func(Undone) bool) (done Undone, err error) {
	if (!t.State.Ended() && t.State != task.Paused && t.State != task.Escalated) || r.Store.Held(string(t.ID)) {
		return done, fmt.Errorf("task %s may yet change its folder; first run: clawtriage auto stop %[1]s", t.ID)
	}
	w := &worker{Runner: r, id: t.ID, spec: t.Spec}
	lease, err := w.claimFolders(ctx)
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		return done, fmt.Errorf("another task may be at work in %s (%w); wait for it, or stop it", t.Spec.Dir, conflict)
	} else if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, r.Home.Release(ctx, lease, "undo ended")) }()
	if t, err = r.endStretch(ctx, t.ID, r.lastWorked(t.ID)); err != nil {
		return done, err
	}
	plan, err := r.planUndo(ctx, t)
	if err != nil || plan.isEmpty() {
		return plan.shown, err
	}
	if !confirm(plan.shown) {
		return done, errors.New("nothing was undone")
	}
	if plan, err = r.planUndo(ctx, t); err != nil { // a file may have been saved during the question
		return done, err
	}
	return r.applyUndo(ctx, t.ID, plan)
}

func (r *Runner) planUndo(ctx context.Context, t task.Task) (plan undoPlan, err error) {
	if plan.places, err = r.placesFor(t); err != nil {
		return plan, err
	}
	if plan.records, err = folder.LoadRepos(r.reposPath(t.ID)); err != nil {
		return plan, err
	}
	shown := Undone{PutBack: []string{}, Removed: []string{}, Edited: []string{}, NoCopy: []string{}, Git: []string{}}
	for _, p := range plan.places {
		files, err := p.copied.PlanUndo()
		if err != nil {
			return plan, err
		}
		plan.files = append(plan.files, files)
		name := func(list *[]string, changes ...folder.Change) {
			for _, c := range changes {
				*list = append(*list, r.In.Redact(p.name(c)))
			}
		}
		for _, c := range files.PutBack {
			if c.Kind == folder.Added {
				name(&shown.Removed, c)
			} else {
				name(&shown.PutBack, c)
			}
		}
		name(&shown.Edited, files.Edited...)
		name(&shown.NoCopy, files.NoCopy...)
	}
	for i, record := range plan.records {
		if !record.Changed() && record.Fault == "" {
			continue
		}
		u := folder.PlanRepoUndo(ctx, t.ID, &plan.records[i], r.In.Env)
		text := u.String()
		if len(plan.records) > 1 {
			text = "in " + record.Top + ", " + text
		}
		plan.repos, shown.Git = append(plan.repos, u), append(shown.Git, r.In.Redact(text))
	}
	plan.shown = shown
	return plan, ctx.Err()
}

func (r *Runner) applyUndo(ctx context.Context, id task.ID, plan undoPlan) (Undone, error) {
	done, aside := plan.shown, r.newAside(id)
	r.Store.Log(id, task.Line{Level: task.Lifecycle, Text: fmt.Sprintf("undo; files: %d", len(done.PutBack)+len(done.Removed))})
	var errs []error
	for i, p := range plan.places {
		into := aside
		if i > 0 {
			into = filepath.Join(aside, "clawtriage-"+p.key)
		}
		errs = append(errs, p.copied.Undo(plan.files[i], into))
	}
	for _, u := range plan.repos {
		if u.Obstacle == "" {
			errs = append(errs, u.Apply(ctx))
		}
	}
	err := errors.Join(errors.Join(errs...), folder.SaveRepos(r.reposPath(id), plan.records))
	if osutil.Exists(aside) {
		done.KeptIn = aside
		r.Store.Log(id, task.Line{Level: task.Lifecycle, Text: r.In.Redact("what the undo replaced is in " + aside)})
		if err != nil {
			err = fmt.Errorf("%w\nwhat it has replaced is in %s", err, aside)
		}
	}
	if err != nil {
		err = fmt.Errorf("the undo is incomplete; mend this and run it again: %s", r.In.Redact(err.Error()))
	}
	return done, err
}

// newAside names a folder that no earlier undo has used. It lies outside the task's own, which is pruned.
func (r *Runner) newAside(id task.ID) string {
	for n := 1; ; n++ {
		dir := r.Home.Path("set-aside", fmt.Sprintf("task-%s-%d", id, n))
		if !osutil.Present(dir) {
			return dir
		}
	}
}
