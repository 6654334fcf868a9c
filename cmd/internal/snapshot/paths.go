package snapshot

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// folders lists where a part's files may lie. They come from the installation, never from a snapshot.
// For the code they hold only the plugins.
func (s *Store) folders(part Part) []string {
	switch part {
	case Config:
		return s.in.ConfigDirs()
	case Service:
		return s.in.ServiceDirs()
	case State:
		return append(s.in.AgentDirs(), s.in.StateDir)
	}
	return []string{s.in.StateDir}
}

// mayHold reports whether path, as it is written, lies in one of a part's folders.
func (s *Store) mayHold(part Part, path string) bool {
	return path == filepath.Clean(path) && slices.ContainsFunc(append(s.folders(part), s.in.Name()), func(dir string) bool {
		return dir != "" && tree.Holds(dir, path)
	})
}

// locate says where an item belongs now. A symlink that led there when the snapshot was taken
// is followed. One that has appeared since is replaced if it is the item, and refused if it leads out.
func (s *Store) locate(item Item, installed openclaw.Program) (string, error) {
	parent := osutil.Resolve(filepath.Dir(item.Path))
	leaf := filepath.Join(parent, filepath.Base(item.Path))
	part := item.Kind.Part()
	switch {
	case part == Code && item.Kind != Plugin:
		if leaf == item.Real && (isCode(item) || (item.Kind == Package && leaf == installed.Root)) {
			return leaf, nil
		}
	case item.Kind == StateFiles:
		return s.in.StateDir, nil
	case item.Kind == Imported:
		if slices.ContainsFunc(append(s.in.Workspaces(), s.in.AgentDirs()...), func(dir string) bool { return openclaw.Within(dir, parent) }) {
			return leaf, nil
		}
	case !s.mayHold(part, item.Path):
	case leaf == item.Real, osutil.Resolve(item.Path) == item.Real:
		return item.Real, nil
	case slices.ContainsFunc(s.folders(part), func(dir string) bool { return openclaw.Within(dir, parent) }):
		return leaf, nil
	}
	return "", outside(part, item.Path)
}

// isCode reports whether an item has a name that OpenClaw's code may have. Each dependency is judged by target.
func isCode(item Item) bool {
	isNamed := strings.HasPrefix(filepath.Base(item.Path), "openclaw")
	return item.Kind == Dependencies || (isNamed && (item.Kind == Package || item.Kind == Launcher))
}

// target says where one path of an item at root belongs. No symlink may lie on the way to it.
func (s *Store) target(item Item, root, path string) (string, error) {
	target := filepath.Join(root, path)
	parent := filepath.Dir(target)
	leaves := !filepath.IsLocal(path) || osutil.Resolve(parent) != parent
	notCode := item.Kind == Dependencies && !openclaw.InProject(target) &&
		!slices.Contains(strings.Split(filepath.ToSlash(target), "/"), "node_modules")
	inWorkspace := slices.Contains([]Kind{Database, StateFiles, Plugin}, item.Kind) && s.in.InWorkspace(target)
	if leaves || notCode || inWorkspace {
		return "", outside(item.Kind.Part(), target)
	}
	return target, nil
}

func outside(part Part, path string) error {
	return fmt.Errorf("%s now leads outside the folders of OpenClaw's %s, so nothing was restored; "+
		"remove the symlink on the way to it", path, part)
}
