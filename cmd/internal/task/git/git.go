// Package git runs git for a task, with no hooks. It gives an agent a checkout of its own
// and brings its changes back, without a commit or a branch.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Repo is the repository around a folder.
type Repo struct {
	Dir   string
	Env   osutil.Env
	Lease *claims.Lease // may be nil
	stdin io.Reader
}

// With gives the next command its input.
func (r Repo) With(input string) Repo {
	r.stdin = strings.NewReader(input)
	return r
}

// An Error is a git command that failed. Its text is not yet redacted.
type Error struct{ Command, Output string }

func (e *Error) Error() string { return fmt.Sprintf("git %s failed: %s", e.Command, e.Output) }

// Run runs a command in dir. One that fails is an *Error.
func (r Repo) Run(ctx context.Context, dir string, stdout io.Writer, args ...string) error {
	stderr := &keeper.Tail{Max: 64 << 10}
	// A git hook that started us would leave these pointing at its own repository.
	env := r.Env.With("GIT_DIR", "").With("GIT_WORK_TREE", "").With("GIT_INDEX_FILE", "")
	exit, err := keeper.Run(ctx, r.Lease, keeper.Spec{
		Path: "git", Args: append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...),
		Dir: dir, Env: env, Stdin: r.stdin, Stdout: stdout, Stderr: stderr, Grace: 5 * time.Second,
	})
	if err == nil && exit.ExitCode != 0 {
		err = &Error{Command: args[0], Output: strings.TrimSpace(stderr.String())}
	}
	return errors.Join(err, ctx.Err())
}

// Ask is Run for a command whose output is wanted.
func (r Repo) Ask(ctx context.Context, dir string, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.Run(ctx, dir, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Inside reports whether the folder is in a git work tree. Without git it is not.
func (r Repo) Inside(ctx context.Context) bool {
	answer, _ := r.Ask(ctx, r.Dir, "rev-parse", "--is-inside-work-tree")
	return answer == "true"
}

// CleanHead returns the current commit, or "" if there is none, if anything is
// uncommitted, or if the folder is no part of it, as one that git ignores.
func (r Repo) CleanHead(ctx context.Context) string {
	changes, statusErr := r.Ask(ctx, r.Dir, "status", "--porcelain", "--untracked-files=normal")
	head, err := r.Ask(ctx, r.Dir, "rev-parse", "--verify", "HEAD")
	_, untracked := r.Ask(ctx, r.Dir, "rev-parse", "--verify", "HEAD:./")
	if statusErr != nil || err != nil || untracked != nil || changes != "" {
		return ""
	}
	return head
}

// Add checks base out at path, and returns the folder in it that matches Dir.
// Unless fresh is set, a checkout that is already there is kept as it is.
func (r Repo) Add(ctx context.Context, path, base string, fresh bool) (string, error) {
	prefix, err := r.Ask(ctx, r.Dir, "rev-parse", "--show-prefix")
	if _, missing := os.Stat(filepath.Join(path, ".git")); err == nil && (fresh || missing != nil) {
		if err = os.RemoveAll(path); err == nil {
			// Twice, since a crash leaves the path registered and locked.
			err = r.Run(ctx, r.Dir, nil, "worktree", "add", "--force", "--force", "--detach", path, base)
		}
	}
	if err != nil {
		return "", err
	}
	dir := filepath.Join(path, prefix)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return osutil.Resolve(dir), nil
}

// Diff writes what the checkout at path has changed since base, new files included.
func (r Repo) Diff(ctx context.Context, path, base string, w io.Writer, format ...string) error {
	if err := r.Run(ctx, path, nil, "add", "--all"); err != nil {
		return err
	}
	// Unlike diff, diff-index ignores the user's settings for how a diff looks.
	return r.Run(ctx, path, w, append(append([]string{"diff-index", "--cached"}, format...), base, "--")...)
}

// Bring saves the checkout's changes as the file patch, and applies all of them
// to the repository's files or, if they conflict, none. It can be repeated.
func (r Repo) Bring(ctx context.Context, path, base, patch string) (applied bool, err error) {
	// Some patches also apply in reverse before they are applied, so that is asked first only on a repeat.
	ways := [][]string{{"apply", "--whitespace=nowarn"}, {"apply", "--reverse", "--check"}}
	if _, err := os.Stat(patch); err == nil {
		slices.Reverse(ways)
	}
	f, err := os.OpenFile(patch, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	if err := errors.Join(r.Diff(ctx, path, base, f, "--binary"), f.Sync(), f.Close()); err != nil {
		return false, err
	}
	if info, err := os.Stat(patch); err != nil || info.Size() == 0 {
		return err == nil, err
	}
	top, err := r.Ask(ctx, r.Dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return false, err
	}
	for _, how := range ways {
		err := r.Run(ctx, top, nil, append(how, patch)...)
		if _, conflict := errors.AsType[*Error](err); !conflict || ctx.Err() != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Remove deletes the checkout at path.
func (r Repo) Remove(ctx context.Context, path string) error {
	return r.Run(ctx, r.Dir, nil, "worktree", "remove", "--force", path)
}

// Tracks reports whether the folder is in a work tree that does not ignore it.
func (r Repo) Tracks(ctx context.Context) bool {
	for dir := r.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) { // spares most folders two runs of git
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return r.Inside(ctx) && (dir == r.Dir || r.Run(ctx, r.Dir, nil, "check-ignore", "--quiet", ".") != nil)
		}
	}
	return false
}

// Records runs a command that ends each record with a zero byte.
func (r Repo) Records(ctx context.Context, args ...string) ([]string, error) {
	list, err := r.Ask(ctx, r.Dir, args...)
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 }), err
}
