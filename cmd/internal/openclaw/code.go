package openclaw

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// BuildInfo is what a package says of how it was built. It is empty if that cannot be read.
type BuildInfo struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

// BuildInfo reads the package's record of its build.
func (p Program) BuildInfo() (info BuildInfo) {
	if text, err := osutil.ReadText(filepath.Join(p.Root, "dist", "build-info.json"), maxConfigFile); err == nil {
		_ = json.Unmarshal(text, &info) // a damaged file names no build
	}
	return info
}

// Launchers lists the commands outside the package that start it.
func (p Program) Launchers() (found []string) {
	paths := []string{p.CLI}
	if path, _ := p.NPMLauncher(); path != "" {
		paths = append(paths, path)
	}
	if stem, ok := strings.CutSuffix(p.CLI, ".cmd"); ok {
		paths = append(paths, stem, stem+".ps1")
	}
	for _, path := range paths {
		path = filepath.Join(osutil.Resolve(filepath.Dir(path)), filepath.Base(path))
		if present(path) && !Within(p.Root, filepath.Dir(path)) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// NPMLauncher returns the symlink that npm makes on Unix, and its target. Both are "" for any other install.
func (p Program) NPMLauncher() (path, target string) {
	if p.Prefix() == "" || runtime.GOOS == "windows" {
		return "", ""
	}
	return filepath.Join(p.Prefix(), "bin", "openclaw"), "../lib/node_modules/openclaw/openclaw.mjs"
}

// Launches reports whether the launcher at path starts this package.
func (p Program) Launches(path string) bool { return exists(path) && packageRoot(path) == p.Root }

// Dependencies lists what the package needs outside its own folder, where pnpm and bun
// keep it: each dependency's folder, and the symlinks that lead to one or to the package.
func (p Program) Dependencies() []string {
	found := map[string]bool{}
	if script := cmp.Or(shimScript(p.CLI), p.CLI); isScript(script) {
		if link := filepath.Dir(script); osutil.Resolve(link) == p.Root {
			found[filepath.Join(osutil.Resolve(filepath.Dir(link)), filepath.Base(link))] = true
		}
	}
	if p.Manager() != NPM { // npm nests a global package's dependencies inside it
		addDependencies(found, p.Root)
	}
	// A folder stands for all that it holds.
	var outermost []string
	for path := range found {
		covered := path == p.Root
		for dir := filepath.Dir(path); dir != filepath.Dir(dir) && !covered; dir = filepath.Dir(dir) {
			covered = found[dir] || dir == p.Root
		}
		if !covered {
			outermost = append(outermost, path)
		}
	}
	slices.Sort(outermost)
	return outermost
}

// addDependencies follows the dependencies of the package in dir, as Node resolves them.
func addDependencies(found map[string]bool, dir string) {
	pkg := Program{Root: dir}.Package()
	for _, group := range []map[string]string{pkg.Dependencies, pkg.Optional, pkg.Peers} {
		for name := range maps.Keys(group) {
			path := resolveDependency(dir, name)
			if path == "" {
				continue
			}
			folder := osutil.Resolve(path)
			isNew := !found[folder]
			if found[path], found[folder] = true, true; isNew {
				addDependencies(found, folder)
			}
		}
	}
}

// resolveDependency searches each node_modules from dir up to the outermost one that holds dir.
func resolveDependency(dir, name string) string {
	for ; filepath.IsLocal(name) && strings.Contains(dir, "node_modules"); dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "node_modules", name)
		if filepath.Base(dir) == "node_modules" {
			path = filepath.Join(dir, name)
		}
		if exists(filepath.Join(path, "package.json")) {
			return filepath.Join(osutil.Resolve(filepath.Dir(path)), filepath.Base(path))
		}
	}
	return ""
}
