package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// This file keeps a repository's .git from being removed or moved, however a command comes by its name.

// historyParts stand for what a .git holds that cannot be made again. A folder ends in a slash.
var historyParts = []string{
	"HEAD", "packed-refs", "refs/", "refs/heads/", "refs/heads/main",
	"objects/", "objects/0a/", "objects/0a/1b2c", "objects/pack/", "objects/pack/pack-0.pack", "objects/pack/pack-0.idx",
}

// repository is the top of the git repository that dir is in, or else dir.
func (w *walk) repository(dir string) string {
	if dir == unknown {
		return dir
	}
	for top := w.resolve(dir); top != filepath.Dir(top); top = filepath.Dir(top) {
		if isGitStore(filepath.Join(top, ".git")) {
			return top
		}
	}
	return dir
}

// isGitStore reports a folder with a HEAD, or the file that a worktree has in its place.
func isGitStore(path string) bool {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return info.Size() > 0
	}
	return osutil.Present(filepath.Join(path, "HEAD"))
}

// gitStores lists the .git of the task's folder and of each in its scope.
func (w *walk) gitStores() []string {
	if w.stores == nil {
		w.stores = []string{}
		for _, root := range w.roots[:1+len(w.Scope)] {
			if store := filepath.Join(w.repository(root), ".git"); isGitStore(store) {
				w.stores = append(w.stores, store)
			}
		}
	}
	return w.stores
}

// keepHistory checks that words may be removed or moved.
func (w *walk) keepHistory(sh *shell, words ...string) {
	for _, word := range words {
		if slices.ContainsFunc(w.places(sh, word), w.isHistory) {
			w.deny("removing the repository's .git is denied: it discards the user's history; name what you mean, or leave .git out")
		}
	}
}

// isHistory reports a path that holds one of historyParts, or lies in one.
func (w *walk) isHistory(path string) bool {
	entry := w.entry(path)
	if strings.HasSuffix(entry, historic) {
		return true
	}
	for _, store := range w.gitStores() {
		for _, part := range historyParts {
			part = filepath.Join(store, part)
			if within(entry, part) || within(part, entry) && filepath.Ext(entry) != ".lock" {
				return true
			}
		}
	}
	return false
}

// listsHistory reports an ls that names .git.
func (w *walk) listsHistory(sh *shell, o options) bool {
	if len(o.operands) == 0 {
		o.operands = []string{"."}
	}
	return o.has("-a -A --all --almost-all") && slices.ContainsFunc(o.operands, func(folder string) bool {
		return slices.ContainsFunc(sh.dirs, func(dir string) bool {
			return slices.Contains(w.gitStores(), filepath.Join(w.resolve(join(dir, folder)), ".git"))
		})
	})
}

// mentionsGit reports a filter's arguments that speak of .git, and so presumably leave it out.
func mentionsGit(args []string) bool { return strings.Contains(strings.Join(args, " "), ".git") }
