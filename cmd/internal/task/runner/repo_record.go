package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

// This file records HEAD, the branches and the index of a task's repositories. It changes nothing in them.

// A gitState is a repository at one moment.
type gitState struct {
	Branch    string            // the ref that HEAD names, or "" if it is detached
	Head      string            // a commit, or "" before the first
	Committed time.Time         // of Head
	Refs      map[string]string // the commit of each local and remote branch
	Index     map[string]staged // by path
}

// A staged is what the index holds for one path. It is zero if there is nothing.
type staged struct {
	Records string // as ls-files -z --stage prints them; a conflict has several
	Intent  bool   // git add --intent-to-add
}

// A repoRecord is one repository as a task found it and left it. It is stored as gob, which keeps any name exactly.
type repoRecord struct {
	Top           string
	Before, After gitState
	// Shared says that someone else moved HEAD after the task had changed the repository.
	Shared bool
	Fault  string // why After is not known
}

// state needs Dir to be the top of the work tree.
func (r gitRepo) state(ctx context.Context) (s gitState, err error) {
	errGone := errors.New("the repository was moved or removed")
	if _, err := os.Stat(r.Dir); errors.Is(err, fs.ErrNotExist) {
		return s, errGone
	}
	// Without its .git, git would answer for a repository further out.
	if top, err := r.ask(ctx, r.Dir, "rev-parse", "--show-toplevel"); err != nil || top != r.Dir {
		return s, cmp.Or(err, errGone)
	}
	s = gitState{Refs: map[string]string{}, Index: map[string]staged{}}
	s.Branch, _ = r.ask(ctx, r.Dir, "symbolic-ref", "--quiet", "HEAD") // fails if it is detached
	head, headErr := r.ask(ctx, r.Dir, "rev-list", "--timestamp", "--max-count=1", "--ignore-missing", "HEAD", "--")
	if stamp, commit, found := strings.Cut(head, " "); found {
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		s.Head, s.Committed = commit, time.Unix(seconds, 0)
	}
	refs, refsErr := r.ask(ctx, r.Dir, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes")
	for line := range strings.Lines(refs) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.Refs[name] = commit
	}
	entries, indexErr := r.records(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		s.Index[path] = staged{Records: s.Index[path].Records + entry + "\x00"}
	}
	intended, err := r.records(ctx, "diff-files", "-z", "--name-only", "--diff-filter=A", "--ita-invisible-in-index")
	for _, path := range intended {
		s.Index[path] = staged{s.Index[path].Records, true}
	}
	return s, errors.Join(headErr, refsErr, indexErr, err)
}

// differingPaths lists those for which two indexes differ.
func differingPaths(a, b map[string]staged) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	all = slices.DeleteFunc(all, func(path string) bool { return a[path] == b[path] })
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// moved reports whether HEAD, or the branch that it named, is elsewhere in later.
func (s gitState) moved(later gitState) bool {
	return s.Branch != later.Branch || s.Head != later.Head || s.Refs[s.Branch] != later.Refs[s.Branch]
}

func (r repoRecord) changed() bool {
	return r.Before.moved(r.After) || !maps.Equal(r.Before.Index, r.After.Index)
}

// resume notes what others did since the task last worked, which is not the task's to undo.
func (r *repoRecord) resume(now gitState) {
	if !r.changed() {
		r.Before, r.Shared = now, false
	} else if r.After.moved(now) {
		r.Shared = true
	}
	index := map[string]staged{}
	maps.Copy(index, r.Before.Index)
	for _, path := range differingPaths(r.After.Index, now.Index) {
		if index[path] = now.Index[path]; index[path] == (staged{}) {
			delete(index, path)
		}
	}
	r.Before.Index, r.After = index, now
}

// end takes died as [snapshot.Folder.End] does.
func (r *repoRecord) end(now gitState, died time.Time) {
	r.Shared = r.Shared || (!died.IsZero() && now.Head != r.After.Head && now.Committed.After(died))
	r.After = now
}

func (r *Runner) reposPath(id task.ID) string { return r.Store.Path(id, "folder", "repositories") }

// loadRepos finds none for a task of a release that did not record them.
func (r *Runner) loadRepos(id task.ID) (records []repoRecord, err error) {
	data, err := os.ReadFile(r.reposPath(id))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", r.reposPath(id), err)
	}
	return records, nil
}

func (r *Runner) saveRepos(id task.ID, records []repoRecord) error {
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
	var records []repoRecord
	for _, dir := range dirs {
		repo := gitRepo{Dir: dir, Env: w.In.Env}
		top, err := repo.ask(ctx, dir, "rev-parse", "--show-toplevel")
		if slices.ContainsFunc(records, func(other repoRecord) bool { return other.Top == top }) {
			continue
		}
		var now gitState
		if repo.Dir = top; err == nil {
			now, err = repo.state(ctx)
		}
		if err != nil {
			w.log(task.Lifecycle, "auto undo will not put back HEAD or the index in %s: %v", dir, err)
			continue
		}
		records = append(records, repoRecord{Top: top, Before: now, After: now})
	}
	return errors.Join(ctx.Err(), w.saveRepos(w.id, records))
}

// updateRepos gives note each record with its repository's present state, and saves them.
func (r *Runner) updateRepos(ctx context.Context, id task.ID, note func(*repoRecord, gitState)) ([]repoRecord, error) {
	records, err := r.loadRepos(id)
	for i := range records {
		if now, err := (gitRepo{Dir: records[i].Top, Env: r.In.Env}).state(ctx); err != nil {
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
