package runner

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
	"github.com/clawtriage/clawtriage/queue"
)

// This file stores the records of a task's repositories.

func (r *Runner) reposPath(id task.ID) string { return r.Store.Path(id, "folder", "repositories") }

// loadRepos finds none for a task of a release that did not record them.
func (r *Runner) loadRepos(id task.ID) (records []folder.RepoRecord, err error) {
	data, err := os.ReadFile(r.reposPath(id))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", r.reposPath(id), err)
	}
	return records, nil
}

func (r *Runner) saveRepos(id task.ID, records []folder.RepoRecord) error {
	if len(records) == 0 {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(records); err != nil {
		return err
	}
	return queue.WriteFile(r.reposPath(id), data.Bytes())
}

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
		if repo.Dir = top; err == nil {
			now, err = folder.ReadRepo(ctx, repo)
		}
		if err != nil {
			w.log(task.Lifecycle, "auto undo will not put back HEAD or the index in %s: %v", dir, err)
			continue
		}
		records = append(records, folder.RepoRecord{Top: top, Before: now, After: now})
	}
	return errors.Join(ctx.Err(), w.saveRepos(w.id, records))
}

// updateRepos gives note each record with its repository's present state, and saves them.
func (r *Runner) updateRepos(ctx context.Context, id task.ID, note func(*folder.RepoRecord, folder.RepoState)) ([]folder.RepoRecord, error) {
	records, err := r.loadRepos(id)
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
	return records, r.saveRepos(id, records)
}
