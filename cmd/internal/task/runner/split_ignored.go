package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
)

// This file brings back what a worker wrote to paths that git ignores, which no patch holds.

// outputFolders hold what each build writes anew.
var outputFolders = []string{"dist", "build", "out", "target", "bin", "obj", "coverage"}

// bringIgnored copies those files of the plan's worker i into the repository. It can be repeated.
// Files that conflict go to the folder it returns, if any. note tells the next turn what is missing.
func (w *worker) bringIgnored(ctx context.Context, plan task.Plan, i int) (kept, note string, err error) {
	tree := w.treePath(plan.Workers[i])
	top, err := w.repo(w.lease).Ask(ctx, w.spec.Dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", "", err
	}
	l, err := w.listFolder(ctx, tree)
	if err != nil {
		return "", "", err
	}
	var conflicts []string
	for _, name := range l.Ignored {
		if info, err := os.Lstat(filepath.Join(tree, name)); err != nil || info.Mode().Type()&^os.ModeSymlink != 0 {
			continue // such as a socket
		}
		if folder.SameFile(tree, top, name) ||
			(w.mayBring(top, name, plan.Workers[:i]) && folder.CopyFile(tree, top, name) == nil) {
			continue
		}
		kept, conflicts = w.Store.Path(w.id, plan.Workers[i].Name+task.IgnoredSuffix), append(conflicts, name)
		if err := folder.CopyFile(tree, kept, name); err != nil {
			return "", "", fatalError{err}
		}
	}
	if kept != "" {
		note = "These files, which git ignores, differ from the folder's own and are not in it. Merge them from " +
			kept + "\n" + w.quoteNames(conflicts)
	}
	if len(l.LeftOut) > 0 {
		note += "Its dependency and cache folders are not in the folder. Rebuild those that are needed:\n" +
			w.quoteNames(l.LeftOut)
	}
	return kept, note, nil
}

// mayBring lets a worker replace only the output of an earlier build. It never saw any other ignored file, such as .env.
func (w *worker) mayBring(top, name string, earlier []task.Worker) bool {
	isIn := func(dir string) bool { return osutil.Present(filepath.Join(dir, name)) }
	isOutput := slices.ContainsFunc(strings.Split(filepath.ToSlash(filepath.Dir(name)), "/"), func(part string) bool {
		return slices.Contains(outputFolders, part)
	})
	isTaken := slices.ContainsFunc(earlier, func(part task.Worker) bool { return isIn(w.treePath(part)) })
	return !isIn(top) || (isOutput && !isTaken)
}

func (w *worker) quoteNames(names []string) string {
	return quote(w.in.Excerpt(filepath.ToSlash(strings.Join(names, ", ")), 600)) + "\n"
}
