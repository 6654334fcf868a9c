package openclaw

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

var (
	// pnpmStore matches a package in the store of pnpm 11 or later, and captures the store.
	pnpmStore = lazyregexp.MustCompile(`^(.*/v\d+)/links/@/openclaw/`)
	// pnpmProject matches what [Program.Project] may list.
	pnpmProject = lazyregexp.MustCompile(`/v\d+/(projects/)?[0-9a-f][0-9a-f-]+(/|$)`)
)

// Project lists what pnpm 11 and later keep for one global install: its folder, with the manifest
// and lock file, the symlink through which the launcher finds that, and the one that keeps its
// packages from being pruned. It is empty for any other install.
func (p Program) Project() []string {
	script := shimScript(p.CLI)
	link := filepath.Dir(filepath.Dir(filepath.Dir(script)))
	if p.Manager() != PNPM || osutil.Resolve(filepath.Dir(script)) != p.Root || !InProject(link) {
		return nil
	}
	folder := osutil.Resolve(link)
	paths := []string{folder, resolveParent(link)}
	if m := pnpmStore.FindStringSubmatch(filepath.ToSlash(p.Root)); m != nil {
		registry := filepath.Join(m[1], "projects")
		entries, _ := os.ReadDir(registry)
		for _, e := range entries {
			if path := filepath.Join(registry, e.Name()); osutil.Resolve(path) == folder {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// InProject reports whether path is named like a part of a [Program.Project].
func InProject(path string) bool { return pnpmProject.MatchString(filepath.ToSlash(path)) }

// SharesProject reports that pnpm installed other packages in one group with this one. They change versions together.
func (p Program) SharesProject() bool {
	project := p.Project()
	return len(project) > 0 && len(Program{Root: project[0]}.Package().Dependencies) > 1
}

// Recorded is the version of OpenClaw in the one manifest that bun, and pnpm before 11,
// keep for all global packages. It is "" if there is none.
func (p Program) Recorded() string {
	global := filepath.Dir(filepath.Dir(p.Root))
	if dir, _, ok := strings.Cut(filepath.ToSlash(p.Root), "/.pnpm/"); ok && !InProject(dir) {
		global = strings.TrimSuffix(dir, "/node_modules")
	} else if p.Manager() != Bun {
		return ""
	}
	return strings.TrimLeft(Program{Root: global}.Package().Dependencies["openclaw"], "^~=")
}
