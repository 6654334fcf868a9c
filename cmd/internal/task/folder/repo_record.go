package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
)

// This file records HEAD, the branches and the index of a task's repositories. It changes nothing in them.

// A RepoState is a repository at one moment.
type RepoState struct {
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

// A RepoRecord is one repository as a task found it and left it. It is stored as gob, which keeps any name exactly.
type RepoRecord struct {
	Top           string
	Before, After RepoState
	// Shared says that someone else moved HEAD after the task had changed the repository.
	Shared bool
	Fault  string // why After is not known
}

// LoadRepos finds none for a task of a release that did not record them.
func LoadRepos(path string) (records []RepoRecord, err error) {
	if err := readGob(path, &records); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return records, nil
}

// SaveRepos makes no file for none.
func SaveRepos(path string, records []RepoRecord) error {
	if len(records) == 0 {
		return nil
	}
	return writeGob(path, records)
}

// ReadRepo needs r.Dir to be the top of the work tree.
func ReadRepo(ctx context.Context, r git.Repo) (s RepoState, err error) {
	errGone := errors.New("the repository was moved or removed")
	if _, err := os.Stat(r.Dir); errors.Is(err, fs.ErrNotExist) {
		return s, errGone
	}
	// Without its .git, git would answer for a repository further out.
	if top, err := r.Ask(ctx, r.Dir, "rev-parse", "--show-toplevel"); err != nil || top != r.Dir {
		return s, cmp.Or(err, errGone)
	}
	s = RepoState{Refs: map[string]string{}, Index: map[string]staged{}}
	s.Branch, _ = r.Ask(ctx, r.Dir, "symbolic-ref", "--quiet", "HEAD") // fails if it is detached
	head, headErr := r.Ask(ctx, r.Dir, "rev-list", "--timestamp", "--max-count=1", "--ignore-missing", "HEAD", "--")
	if stamp, commit, found := strings.Cut(head, " "); found {
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		s.Head, s.Committed = commit, time.Unix(seconds, 0)
	}
	refs, refsErr := r.Ask(ctx, r.Dir, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes")
	for line := range strings.Lines(refs) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.Refs[name] = commit
	}
	entries, indexErr := r.Records(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		s.Index[path] = staged{Records: s.Index[path].Records + entry + "\x00"}
	}
	intended, err := r.Records(ctx, "diff-files", "-z", "--name-only", "--diff-filter=A", "--ita-invisible-in-index")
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
func (s RepoState) moved(later RepoState) bool {
	return s.Branch != later.Branch || s.Head != later.Head || s.Refs[s.Branch] != later.Refs[s.Branch]
}

// Changed reports whether the task moved HEAD or changed the index.
func (r RepoRecord) Changed() bool {
	return r.Before.moved(r.After) || !maps.Equal(r.Before.Index, r.After.Index)
}

// Resume notes what others did since the task last worked, which is not the task's to undo.
func (r *RepoRecord) Resume(now RepoState) {
	if !r.Changed() {
		r.Before, r.Shared = now, false
	} else if r.After.moved(now) {
		r.Shared = true
	}
	index := map[string]staged{}
	maps.Copy(index, r.Before.Index)
	for _, path := range differingPaths(r.After.Index, now.Index) {
		index[path] = now.Index[path]
		if index[path] == (staged{}) {
			delete(index, path)
		}
	}
	r.Before.Index, r.After = index, now
}

// End takes died as [Copy.End] does.
func (r *RepoRecord) End(now RepoState, died time.Time) {
	r.Shared = r.Shared || (!died.IsZero() && now.Head != r.After.Head && now.Committed.After(died))
	r.After = now
}
