package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
)

// This file stores the records of a task's repositories.

func (r *Runner) reposPath(id task.ID) string { return r.Store.Path(id, "folder", "repositories") }

// recordRepos records the repositories around dirs, before the first turn. One that git cannot read is passed over.
func (w *worker) recordRepos(ctx context.Context, dirs []string) error {
	var records []folder.RepoRecord
	for _, dir := range dirs {
		repo := git.Repo{Dir: dir, Env: w.In.Env}
		top, err := repo.Ask(ctx, dir, "rev-parse", "--show-toplevel")
		if slices.ContainsFunc(records, func(other folder.RepoRecord) bool { return other.Top == top }) {
			continue
		}
		var now folder.RepoState
		repo.Dir = top
		if err == nil {
			now, err = folder.ReadRepo(ctx, repo)
		}
		if err != nil {
			w.log(task.Lifecycle, "auto undo will not put back HEAD or the index in %s: %v", dir, err)
			continue
		}
		records = append(records, folder.RepoRecord{Top: top, Before: now, After: now})
	}
	return errors.Join(ctx.Err(), folder.SaveRepos(w.reposPath(w.id), records))
}

// updateRepos gives note each record with its repository's present state, and saves them.
func (r *Runner) updateRepos(ctx context.Context, id task.ID, note func(*folder.RepoRecord, folder.RepoState)) ([]folder.RepoRecord, error) {
	records, err := folder.LoadRepos(r.reposPath(id))
	for i := range records {
		if now, err := folder.ReadRepo(ctx, git.Repo{Dir: records[i].Top, Env: r.In.Env}); err != nil {
			records[i].Fault = r.In.Excerpt(err.Error(), 300)
		} else {
			note(&records[i], now)
		}
	}
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	return records, folder.SaveRepos(r.reposPath(id), records)
}
