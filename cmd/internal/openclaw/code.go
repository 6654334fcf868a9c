package openclaw

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// BuildInfo is what a package says of how it was built. It is empty if that cannot be read.
type BuildInfo struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

// BuildInfo reads the package's record of its build.
func (p Program) BuildInfo() (info BuildInfo) {
	// A damaged file names no build.
	_ = osutil.ReadJSON(filepath.Join(p.Root, "dist", "build-info.json"), maxConfigFile, &info)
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
		path = resolveParent(path)
		if osutil.Present(path) && !Within(p.Root, filepath.Dir(path)) && !slices.Contains(found, path) {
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
func (p Program) Launches(path string) bool {
	return osutil.Exists(path) && packageRoot(path) == p.Root
}

var exactVersion = lazyregexp.MustCompile(`^` + versionPattern.String() + `$`)

// pnpmGlobal tells pnpm's global folder and store from a project's dependencies.
var pnpmGlobal = lazyregexp.MustCompile(`/(global|pnpm-global|store)/v?\d+/`)

// Reinstall is the command that installs the given version over the package,
// or nil if no package manager is known to own it.
func (p Program) Reinstall(version string) []string {
	if !exactVersion.MatchString(version) {
		return nil
	}
	spec := "openclaw@" + version
	switch manager := p.Manager(); {
	case manager == NPM && p.Prefix() != "":
		return []string{"npm", "install", "--global", "--prefix", p.Prefix(), "--allow-scripts=openclaw", "--no-fund", "--no-audit", spec}
	case manager == PNPM && pnpmGlobal.MatchString(filepath.ToSlash(p.Root)):
		return []string{"pnpm", "add", "--global", "--force", "--allow-build=openclaw", spec}
	case manager == Bun:
		return []string{"bun", "add", "--global", "--force", "--trust", spec}
	}
	return nil
}

// InstallAt is the command by which npm installs a version under a prefix of its own, and the package that it makes.
func (p Program) InstallAt(prefix, version string, online bool) (Program, []string) {
	staged := Program{Root: filepath.Join(prefix, "lib", "node_modules", "openclaw"), Nodes: p.Nodes}
	if runtime.GOOS == "windows" {
		staged.Root = filepath.Join(prefix, "node_modules", "openclaw")
	}
	staged.CLI = filepath.Join(staged.Root, "openclaw.mjs")
	if !exactVersion.MatchString(version) {
		return staged, nil
	}
	source := "--offline"
	if online {
		source = "--prefer-offline"
	}
	argv := []string{"npm", "install", "--global", "--prefix", prefix}
	if p.Prefix() != "" {
		argv = append(argv, "--globalconfig", filepath.Join(p.Prefix(), "etc", "npmrc"))
	}
	return staged, append(argv, source, "--allow-scripts=openclaw", "--no-fund", "--no-audit", "openclaw@"+version)
}
