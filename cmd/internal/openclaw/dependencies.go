package openclaw

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Dependencies lists what the package needs outside its own folder, where pnpm and bun
// keep it: each dependency's folder, the symlinks that lead to one or to the package, and its [Program.Project].
func (p Program) Dependencies() []string {
	found := map[string]bool{}
	if script := cmp.Or(shimScript(p.CLI), p.CLI); osutil.IsScript(script) {
		if link := filepath.Dir(script); osutil.Resolve(link) == p.Root {
			found[resolveParent(link)] = true
		}
	}
	for _, path := range p.Project() {
		found[path] = true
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

// needs lists, in order, every package that this one may load.
func (pkg Package) needs() []string {
	names := map[string]string{}
	for _, group := range []map[string]string{pkg.Dependencies, pkg.Optional, pkg.Peers} {
		maps.Copy(names, group)
	}
	return slices.Sorted(maps.Keys(names))
}

// addDependencies follows the dependencies of the package in dir, as Node resolves them.
func addDependencies(found map[string]bool, dir string) {
	for _, name := range (Program{Root: dir}).Package().needs() {
		if path := resolveDependency(dir, name); path != "" {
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
		if osutil.Exists(filepath.Join(path, "package.json")) {
			return resolveParent(path)
		}
	}
	return ""
}

// resolveParent follows every symlink in path but the last.
func resolveParent(path string) string {
	return filepath.Join(osutil.Resolve(filepath.Dir(path)), filepath.Base(path))
}

// A Nested is a dependency that lies beside the package, with a place for it inside.
type Nested struct {
	From string `json:"from"` // relative to the folder that holds the package
	To   string `json:"to"`   // relative to the package
}

// maxNesting ends a cycle of packages that need each other at two versions.
const maxNesting = 8

// Nesting says where the dependencies that bun shares among all global packages would have to lie inside
// the package, for every import to find the version that it finds now. It is empty for any other manager.
func (p Program) Nesting() (nested []Nested) {
	if p.Manager() != Bun || filepath.Base(filepath.Dir(filepath.Dir(p.Root))) != "global" {
		return nil
	}
	type placed struct{ from, to string }
	// A folder that is placed brings along all that it holds.
	sources := map[string]string{".": p.Root}
	sourceOf := func(to string) string {
		outer := to
		for sources[outer] == "" {
			outer = filepath.Dir(outer)
		}
		rest, _ := filepath.Rel(outer, to) // it holds it
		return filepath.Join(sources[outer], rest)
	}
	resolve := func(dir, name string) string {
		for ; ; dir = filepath.Dir(dir) {
			if to := filepath.Join(dir, "node_modules", name); osutil.Exists(filepath.Join(sourceOf(to), "package.json")) {
				return to
			} else if dir == "." {
				return ""
			}
		}
	}
	seen := map[string]bool{}
	for queue := []placed{{p.Root, "."}}; len(queue) > 0; queue = queue[1:] {
		pkg := queue[0]
		for _, name := range (Program{Root: pkg.from}).Package().needs() {
			from := resolveDependency(pkg.from, name)
			if from == "" || from == p.Root || strings.Count(pkg.to, "node_modules") > maxNesting {
				continue
			}
			to := resolve(pkg.to, name)
			if to == "" || sourceOf(to) != from {
				holder := "."
				if to != "" { // another version is in the way
					holder = pkg.to
				}
				to = filepath.Join(holder, "node_modules", name)
				shared, _ := filepath.Rel(filepath.Dir(p.Root), from) // both are absolute
				sources[to], nested = from, append(nested, Nested{From: shared, To: to})
			}
			if !seen[to] {
				seen[to], queue = true, append(queue, placed{from, to})
			}
		}
	}
	return nested
}
