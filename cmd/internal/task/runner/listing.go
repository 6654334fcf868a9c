package runner

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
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

// A listing is what a folder holds, relative to it.
type listing struct {
	files   []string
	ignored []string // those of files that git ignores
	folders []string
	leftOut []string // folders that can be rebuilt, or cannot be read
	repos   []string // the folder if it is in a repository, and the repositories within it; absolute
}

func (l listing) contents() snapshot.Listing {
	return snapshot.Listing{Files: l.files, Ignored: l.ignored, Folders: l.folders, LeftOut: l.leftOut}
}

// listFolder includes the files that git ignores.
func (r *Runner) listFolder(ctx context.Context, dir string) (listing, error) {
	return r.listExcept(ctx, dir, nil)
}

// listExcept passes over some folders within dir. With an error, it returns what it had found.
func (r *Runner) listExcept(ctx context.Context, dir string, skip []string) (listing, error) {
	// These change by themselves while a task runs.
	own := slices.DeleteFunc([]string{osutil.Resolve(r.Home.Dir), r.In.StateDir}, func(own string) bool {
		return openclaw.Within(own, dir)
	})
	w := walker{root: dir, env: r.In.Env, skip: slices.Concat(own, skip)}
	err := w.walk(ctx, ".", nil)
	return w.listing, err
}

type walker struct {
	listing
	root string
	env  osutil.Env
	skip []string
}

// A gitView is what one repository knows, by names relative to the walk's root.
type gitView struct {
	seen    map[string]bool // the files and inner repositories that it does not ignore
	tracked map[string]bool // the folders that hold a tracked file
}

// walk lists one folder. git is nil outside a repository.
func (w *walker) walk(ctx context.Context, dir string, git *gitView) error {
	entries, err := os.ReadDir(filepath.Join(w.root, dir))
	if err != nil && dir == "." {
		return err
	}
	holds := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(names, e.Name()) })
	}
	isRebuildable := slices.Contains(rebuildableNames, filepath.Base(dir)) || holds(rebuildableMarkers...)
	if err != nil || (isRebuildable && dir != "." && (git == nil || !git.tracked[dir])) {
		w.leftOut = append(w.leftOut, dir)
		return nil //nolint:nilerr // it is named if it changes
	}
	repo := gitRepo{Dir: filepath.Join(w.root, dir), Env: w.env}
	if mayBeRepo := dir == "." || (holds(".git") && (git == nil || git.seen[dir])); mayBeRepo && repo.Tracks(ctx) {
		if git, err = viewOf(ctx, repo, dir); err != nil {
			return err
		}
		w.repos = append(w.repos, repo.Dir)
	}
	w.folders = append(w.folders, dir)
	for _, e := range entries {
		switch name := filepath.Join(dir, e.Name()); {
		case len(w.files) > maxListed:
			return fmt.Errorf("it holds over %d files", maxListed)
		case e.Name() == ".git":
		case !e.IsDir():
			if w.files = append(w.files, name); git != nil && !git.seen[name] {
				w.ignored = append(w.ignored, name)
			}
		case !slices.Contains(w.skip, filepath.Join(w.root, name)):
			if err := w.walk(ctx, name, git); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func viewOf(ctx context.Context, repo gitRepo, dir string) (*gitView, error) {
	lines, err := repo.records(ctx, "ls-files", "-z", "-t", "--exclude-standard", "--cached", "--others")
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
