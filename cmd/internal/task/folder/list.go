package folder

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
)

// This file lists what a folder holds. It changes nothing, in the folder or in its repository.

// maxListed keeps a task from walking a whole disk.
const maxListed = 1_000_000

// A tool can rebuild a folder that has one of these names, or holds one of these markers.
// Names such as build and dist prove nothing, as people keep their own files there too.
var (
	rebuildableNames = []string{
		"node_modules", "__pycache__", ".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".tox",
	}
	rebuildableMarkers = []string{"pyvenv.cfg", "CACHEDIR.TAG"}
)

// A Listing is what a folder holds, by relative names.
type Listing struct {
	Files   []string
	Ignored []string // those of Files that git ignores
	Folders []string // those that were looked into
	LeftOut []string // those that can be rebuilt, or cannot be read. Each is only stamped, as a whole.
	Repos   []string // the folder if it is in a repository, and the repositories within it; absolute
}

// List includes the files that git ignores, and passes over the folders in skip.
// With an error, it returns what it had found.
func List(ctx context.Context, dir string, env osutil.Env, skip []string) (Listing, error) {
	w := walker{root: dir, env: env, skip: skip}
	err := w.walk(ctx, ".", nil)
	return w.Listing, err
}

type walker struct {
	Listing
	root string
	env  osutil.Env
	skip []string
}

// A gitView is what one repository knows, by names relative to the walk's root.
type gitView struct {
	seen    map[string]bool // the files and inner repositories that it does not ignore
	tracked map[string]bool // the folders that hold a tracked file
}

// walk lists one folder. view is nil outside a repository.
func (w *walker) walk(ctx context.Context, dir string, view *gitView) error {
	entries, err := os.ReadDir(filepath.Join(w.root, dir))
	if err != nil && dir == "." {
		return err
	}
	holds := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(names, e.Name()) })
	}
	isRebuildable := slices.Contains(rebuildableNames, filepath.Base(dir)) || holds(rebuildableMarkers...)
	if err != nil || (isRebuildable && dir != "." && (view == nil || !view.tracked[dir])) {
		w.LeftOut = append(w.LeftOut, dir)
		return nil //nolint:nilerr // it is named if it changes
	}
	repo := git.Repo{Dir: filepath.Join(w.root, dir), Env: w.env}
	if mayBeRepo := dir == "." || (holds(".git") && (view == nil || view.seen[dir])); mayBeRepo && repo.Tracks(ctx) {
		if view, err = viewOf(ctx, repo, dir); err != nil {
			return err
		}
		w.Repos = append(w.Repos, repo.Dir)
	}
	w.Folders = append(w.Folders, dir)
	for _, e := range entries {
		switch name := filepath.Join(dir, e.Name()); {
		case len(w.Files) > maxListed:
			return fmt.Errorf("it holds over %d files", maxListed)
		case e.Name() == ".git":
		case !e.IsDir():
			w.Files = append(w.Files, name)
			if view != nil && !view.seen[name] {
				w.Ignored = append(w.Ignored, name)
			}
		case !slices.Contains(w.skip, filepath.Join(w.root, name)):
			if err := w.walk(ctx, name, view); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func viewOf(ctx context.Context, repo git.Repo, dir string) (*gitView, error) {
	lines, err := repo.Records(ctx, "ls-files", "-z", "-t", "--exclude-standard", "--cached", "--others")
	view := &gitView{seen: map[string]bool{}, tracked: map[string]bool{}}
	for _, line := range lines {
		tag, name, _ := strings.Cut(line, " ")
		name = filepath.Join(dir, name)
		view.seen[name] = true
		for above := filepath.Dir(name); tag != "?" && !view.tracked[above]; above = filepath.Dir(above) {
			view.tracked[above] = true
		}
	}
	return view, err
}
