package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// This file shows and undoes what a task changed.

// A FileDiff is one changed file, redacted.
type FileDiff struct {
	Path    string              `json:"path"`
	Kind    snapshot.ChangeKind `json:"change"`
	Added   int                 `json:"added"`
	Removed int                 `json:"removed"`
	// Patch is "" for a file that is binary or over 1 MiB, or of which only the mode or a secret changed.
	Patch string `json:"patch"`
}

func (r *Runner) describeDiff(d snapshot.FileDiff) FileDiff {
	shown := FileDiff{Path: r.In.Redact(filepath.ToSlash(d.Path)), Kind: d.Kind}
	for line := range strings.Lines(udiff.Unified("", "", d.Before, d.After)) {
		if line[0] == '+' && line != "+++ \n" {
			shown.Added++
		} else if line[0] == '-' && line != "--- \n" {
			shown.Removed++
		}
	}
	// Each side is redacted whole, as a hunk may begin inside a secret.
	shown.Patch = udiff.Unified("a/"+shown.Path, "b/"+shown.Path, r.In.Redact(d.Before), r.In.Redact(d.After))
	return shown
}

func (r *Runner) copyFor(t task.Task) (*snapshot.Folder, error) {
	copied, err := r.openCopy(t)
	if errors.Is(err, fs.ErrNotExist) || t.Files.NotRecorded != "" {
		why := cmp.Or(t.Files.NotRecorded, "it has not begun, was a dry run or is from an earlier clawtriage")
		return nil, fmt.Errorf("task %s has no copy of its folder: %s", t.ID, why)
	}
	return copied, err
}

// Diff is what a task changed. For one that is at work, that is all that differs now.
func (r *Runner) Diff(ctx context.Context, t task.Task) (diffs []FileDiff, err error) {
	copied, err := r.copyFor(t)
	if err != nil {
		return nil, err
	}
	changes := copied.Changes()
	if copied.AtWork() {
		l, err := r.listFolder(ctx, t.Spec.Dir, false)
		if err == nil {
			changes, err = copied.Differing(ctx, l.files)
		}
		if err != nil {
			return nil, err
		}
	}
	err = copied.Compare(changes, copied.AtWork(), func(d snapshot.FileDiff) { diffs = append(diffs, r.describeDiff(d)) })
	return diffs, err
}

// An Undone names the files that an undo put back or removed, and those that it left because they were edited since.
type Undone struct {
	PutBack []string `json:"putBack"`
	Removed []string `json:"removed"`
	Edited  []string `json:"leftAlone"`
	KeptIn  string   `json:"keptIn,omitempty"` // a copy of the removed ones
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
	copied, err := r.copyFor(t)
	if err != nil {
		return done, err
	}
	plan, err := copied.PlanUndo()
	if err != nil || len(plan.PutBack) == 0 {
		return r.describeUndo(plan), err
	}
	if !confirm(r.describeUndo(plan)) {
		return done, errors.New("nothing was undone")
	}
	if plan, err = copied.PlanUndo(); err != nil { // a file may have been saved during the question
		return done, err
	}
	r.Store.Log(t.ID, task.Line{Level: task.Lifecycle, Text: fmt.Sprintf("undo; files: %d", len(plan.PutBack))})
	return r.describeUndo(plan), copied.Undo(plan)
}

func (r *Runner) describeUndo(plan snapshot.UndoPlan) Undone {
	done := Undone{[]string{}, []string{}, []string{}, plan.KeptIn}
	name := func(c snapshot.FileChange) string { return r.In.Redact(filepath.ToSlash(c.Path)) }
	for _, c := range plan.PutBack {
		if c.Kind == snapshot.FileAdded {
			done.Removed = append(done.Removed, name(c))
		} else {
			done.PutBack = append(done.PutBack, name(c))
		}
	}
	for _, c := range plan.Edited {
		done.Edited = append(done.Edited, name(c))
	}
	return done
}
