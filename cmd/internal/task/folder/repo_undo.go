package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
)

// This file puts back HEAD, the branch and the index. What it replaces stays reachable under refs/clawtriage.

// A RepoUndo is the plan for one repository.
type RepoUndo struct {
	*RepoRecord
	git      git.Repo
	now      RepoState
	Obstacle string // why it is left as it is
	refs     string // begins the names of the refs that it makes
}

// PlanRepoUndo changes nothing.
func PlanRepoUndo(ctx context.Context, id task.ID, record *RepoRecord, env osutil.Env) RepoUndo {
	u := RepoUndo{RepoRecord: record, git: git.Repo{Dir: record.Top, Env: env}, Obstacle: record.Fault}
	u.refs = "refs/clawtriage/" + string(id) + "/"
	if u.Obstacle != "" {
		return u
	}
	var err error
	if u.now, err = ReadRepo(ctx, u.git); err == nil {
		u.Obstacle, err = u.findObstacle(ctx)
	}
	if err != nil {
		u.Obstacle = err.Error()
	}
	return u
}

// branches are those that go back: HEAD's at the start, and at the end unless the task made it.
func (u RepoUndo) branches() []string {
	return slices.DeleteFunc(slices.Compact([]string{u.Before.Branch, u.After.Branch}), func(name string) bool {
		return u.Before.Refs[name] == u.After.Refs[name] || (name != u.Before.Branch && u.Before.Refs[name] == "")
	})
}

// tips are the commits that the undo moves away from.
func (u RepoUndo) tips() []string {
	tips := []string{u.After.Head, u.After.Refs[u.Before.Branch]}
	return slices.DeleteFunc(slices.Compact(tips), func(tip string) bool { return tip == "" || tip == u.Before.Head })
}

// hasMovedOn takes what is already back for the work of an undo that was cut short.
func (u RepoUndo) hasMovedOn() bool {
	isElsewhere := func(of func(RepoState) string) bool { return of(u.now) != of(u.Before) && of(u.now) != of(u.After) }
	return isElsewhere(func(s RepoState) string { return cmp.Or(s.Branch, s.Head) }) ||
		isElsewhere(func(s RepoState) string { return s.Refs[u.Before.Branch] }) ||
		isElsewhere(func(s RepoState) string { return s.Refs[u.After.Branch] })
}

func (u RepoUndo) findObstacle(ctx context.Context) (string, error) {
	const builtOn = "the task's work was built on, or HEAD was moved since"
	if u.Shared || u.hasMovedOn() {
		return builtOn, nil
	}
	if u.Before.Head != "" && u.git.Run(ctx, u.Top, nil, "cat-file", "-e", u.Before.Head) != nil {
		return "the repository no longer has the commit that the task began at", nil
	}
	gitDir, err := u.git.Ask(ctx, u.Top, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(gitDir, marker)); err == nil {
			return "a merge, rebase or the like is unfinished; see git status", nil
		}
	}
	var remote, later []string
	for name, commit := range u.now.Refs {
		if strings.HasPrefix(name, "refs/remotes/") {
			remote = append(remote, commit)
		} else if commit != u.After.Refs[name] && !slices.Contains(u.tips(), commit) {
			later = append(later, commit)
		}
	}
	own, ownErr := u.countOwn(ctx, nil)
	unpushed, remoteErr := u.countOwn(ctx, remote)
	unused, laterErr := u.countOwn(ctx, later)
	switch err := errors.Join(ownErr, remoteErr, laterErr); {
	case err != nil:
		return "", err
	case unpushed != own:
		return "the task's commits were pushed or pulled", nil
	case unused != own:
		return builtOn, nil
	}
	return "", nil
}

// countOwn counts the task's commits that none of others holds.
func (u RepoUndo) countOwn(ctx context.Context, others []string) (string, error) {
	revisions := u.tips()
	for _, commit := range slices.Concat(others, []string{u.Before.Head}, slices.Collect(maps.Values(u.Before.Refs))) {
		if commit != "" {
			revisions = append(revisions, "^"+commit)
		}
	}
	return u.git.With(strings.Join(revisions, "\n")).Ask(ctx, u.Top, "rev-list", "--count", "--ignore-missing", "--stdin")
}

func (u RepoUndo) keptRef(object string) string { return fmt.Sprintf("%s%.8s", u.refs, object) }

// String says what the undo does.
func (u RepoUndo) String() string {
	if u.Obstacle != "" {
		return "HEAD and the index are left alone: " + u.Obstacle
	}
	if !u.Before.moved(u.After) {
		return "the index goes back; what was staged stays under " + u.refs
	}
	at := fmt.Sprintf("%s %.8s", strings.TrimPrefix(u.Before.Branch, "refs/heads/"), u.Before.Head)
	text := "HEAD and the index go back to " + strings.TrimSpace(at)
	for _, tip := range u.tips() {
		text += "; what the task left stays in " + u.keptRef(tip)
	}
	return text
}

// Apply can be repeated. It comes after the files, since only a file that exists can be intended.
func (u RepoUndo) Apply(ctx context.Context) error {
	const reason = "clawtriage auto undo"
	var steps [][]string
	for _, tip := range u.tips() {
		steps = append(steps, []string{"update-ref", u.keptRef(tip), tip})
	}
	for _, name := range u.branches() {
		if commit := u.Before.Refs[name]; commit != "" {
			steps = append(steps, []string{"update-ref", "-m", reason, name, commit, u.now.Refs[name]})
		} else if u.now.Refs[name] != "" {
			steps = append(steps, []string{"update-ref", "-d", name, u.now.Refs[name]})
		}
	}
	if u.Before.Branch == "" {
		steps = append(steps, []string{"update-ref", "-m", reason, "--no-deref", "HEAD", u.Before.Head})
	} else if u.Before.Branch != u.now.Branch {
		steps = append(steps, []string{"symbolic-ref", "-m", reason, "HEAD", u.Before.Branch})
	}
	if err := u.putIndexBack(ctx); err != nil {
		return err
	}
	for _, step := range steps {
		if err := u.git.Run(ctx, u.Top, nil, step...); err != nil {
			return err
		}
	}
	u.After = u.Before
	return nil
}

// putIndexBack leaves a path that was staged since, and one whose earlier content git has pruned.
func (u RepoUndo) putIndexBack(ctx context.Context) error {
	paths := slices.DeleteFunc(differingPaths(u.Before.Index, u.After.Index), func(path string) bool {
		return u.now.Index[path] != u.After.Index[path]
	})
	if len(paths) == 0 {
		return nil
	}
	pruned, err := u.prunedBlobs(ctx, paths)
	if err != nil {
		return err
	}
	// What was staged may be in no file and no commit. An index with a conflict has no tree.
	if tree, err := u.git.Ask(ctx, u.Top, "write-tree"); err == nil {
		if err := u.git.Run(ctx, u.Top, nil, "update-ref", u.keptRef(tree)+"-index", tree); err != nil {
			return err
		}
	}
	var entries, intended strings.Builder
	for _, path := range paths {
		was := u.Before.Index[path]
		if !was.Intent && pruned[was.object()] {
			continue
		}
		// Mode 0 removes the path, with any conflict.
		fmt.Fprintf(&entries, "0 %s\t%s\x00", cmp.Or(was.object(), u.After.Index[path].object()), path)
		if _, err := os.Lstat(filepath.Join(u.Top, path)); was.Intent && err == nil {
			intended.WriteString(":(literal)" + path + "\x00")
		} else if !was.Intent {
			entries.WriteString(was.Records)
		}
	}
	err = u.git.With(entries.String()).Run(ctx, u.Top, nil, "update-index", "-z", "--index-info")
	if err != nil || intended.Len() == 0 {
		return err
	}
	return u.git.With(intended.String()).Run(ctx, u.Top, nil,
		"add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
}

// object is that of the first record, or "".
func (s staged) object() string {
	_, rest, _ := strings.Cut(s.Records, " ")
	object, _, _ := strings.Cut(rest, " ")
	return object
}

func (u RepoUndo) prunedBlobs(ctx context.Context, paths []string) (map[string]bool, error) {
	const submodule = "160000" // whose commit is in another repository
	var asked strings.Builder
	for _, path := range paths {
		if was := u.Before.Index[path]; was.Records != "" && !strings.HasPrefix(was.Records, submodule) {
			asked.WriteString(was.object() + "\n")
		}
	}
	answer, err := u.git.With(asked.String()).Ask(ctx, u.Top, "cat-file", "--batch-check")
	pruned := map[string]bool{}
	for line := range strings.SplitSeq(answer, "\n") {
		if object, isMissing := strings.CutSuffix(line, " missing"); isMissing {
			pruned[object] = true
		}
	}
	return pruned, err
}
