package check

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxManifest = 16 << 20
	maxListed   = 10 // names kept of a longer list
	// inventory is the package's own list of what it ships in dist.
	inventory = "dist/postinstall-inventory.json"
)

// Files is how complete the package is.
type Files struct {
	Checked      int `json:"checked"`
	MissingCount int `json:"missingCount"`
	// Missing names the first few: paths within the package, and dependencies as node_modules/NAME.
	Missing []string `json:"missing,omitempty"`
}

type manifest struct {
	Main                 string
	Bin                  json.RawMessage // a path, or paths by name
	Dependencies         map[string]string
	OptionalDependencies map[string]string
}

// IsWhole reports whether a package has every script and dependency that it lists.
func IsWhole(ctx context.Context, in *openclaw.Installation, p openclaw.Program) bool {
	files := inspectFiles(ctx, in, p)
	return files != nil && files.MissingCount == 0
}

// MissingFiles is Host.MissingFiles, without the cost of inspecting the rest of the host.
func MissingFiles(ctx context.Context, in *openclaw.Installation, p openclaw.Program) bool {
	return Host{Files: inspectFiles(ctx, in, p)}.MissingFiles()
}

func inspectFiles(ctx context.Context, in *openclaw.Installation, p openclaw.Program) *Files {
	if p.Root == "" {
		return nil
	}
	files := &Files{}
	note := func(name string, missing bool) {
		files.Checked++
		if missing {
			files.MissingCount++
			files.Missing = listed(in, files.Missing, name)
		}
	}

	var m manifest
	if err := osutil.ReadJSON(filepath.Join(p.Root, "package.json"), maxManifest, &m); errors.Is(err, fs.ErrNotExist) {
		note("package.json", true)
		return files
	} else if err != nil {
		return nil
	}
	for _, name := range m.scripts(p) {
		if ctx.Err() != nil {
			return nil
		}
		note(name, gone(filepath.Join(p.Root, name)))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Dependencies)) {
		if _, optional := m.OptionalDependencies[name]; !optional && filepath.IsLocal(name) {
			note("node_modules/"+name, !resolves(p.Root, name))
		}
	}
	return files
}

// scripts lists the code that the package should hold. Types, maps and docs are
// left out, as images often strip them.
func (m manifest) scripts(p openclaw.Program) []string {
	var shipped []string
	if p.Manager() != openclaw.Git { // a rebuild leaves the inventory stale
		_ = osutil.ReadJSON(filepath.Join(p.Root, inventory), maxManifest, &shipped) // older releases have none
	}
	var bin string
	var bins map[string]string
	if json.Unmarshal(m.Bin, &bin) != nil {
		_ = json.Unmarshal(m.Bin, &bins) // there may be no bin at all
	}
	var names []string
	for _, name := range slices.Concat(slices.Collect(maps.Values(bins)), []string{bin, m.Main}, shipped) {
		if filepath.IsLocal(name) && osutil.IsScript(name) {
			names = append(names, strings.TrimPrefix(name, "./"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// resolves looks for a dependency as Node does, in each node_modules from root upwards.
func resolves(root, name string) bool {
	for dir := root; ; dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "node_modules" && !gone(filepath.Join(dir, "node_modules", name, "package.json")) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// gone reports whether path is known not to exist. A path that cannot be read is not gone.
func gone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// listed adds a name to a list, unless that is full.
func listed(in *openclaw.Installation, list []string, name string) []string {
	if len(list) >= maxListed {
		return list
	}
	return append(list, in.Excerpt(name, maxText))
}

// Leftovers are the folders that updates left beside the package.
type Leftovers struct {
	// Blocking are npm's own. It reuses their names, so its next rename fails.
	Blocking []string `json:"blocking,omitempty"`
	// Harmless are the updater's stages and backups, whose names are never reused.
	Harmless []string `json:"harmless,omitempty"`
}

func inspectLeftovers(in *openclaw.Installation, p openclaw.Program) *Leftovers {
	entries, err := os.ReadDir(packagesDir(p))
	if err != nil {
		return nil
	}
	l := &Leftovers{}
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), ".openclaw")
		if !ok || !entry.IsDir() {
			continue
		}
		if len(rest) == len("-12345678") && rest[0] == '-' {
			l.Blocking = listed(in, l.Blocking, entry.Name())
		} else {
			l.Harmless = listed(in, l.Harmless, entry.Name())
		}
	}
	return l
}

// Node is how the Node that runs OpenClaw fits the installed package.
type Node struct {
	Version string `json:"version,omitempty"`
	Engines string `json:"engines,omitempty"`
	// Supported is nil if the version or the range is unknown.
	Supported *bool `json:"supported,omitempty"`
	// Gone means that every Node that was seen before has been removed.
	Gone bool `json:"gone,omitempty"`
}

func inspectNode(in *openclaw.Installation, p openclaw.Program, version string) *Node {
	version = strings.TrimSpace(version)
	if version == "" {
		// Never having found one proves nothing: cron's PATH is bare.
		if len(p.Nodes) > 0 && !slices.ContainsFunc(p.Nodes, func(node string) bool { return !gone(node) }) {
			return &Node{Gone: true}
		}
		return nil
	}
	engines := p.Package().Engines.Node
	n := &Node{Version: in.Excerpt(version, maxText), Engines: in.Excerpt(engines, maxText)}
	v, versionErr := semver.NewVersion(version)
	allowed, enginesErr := semver.NewConstraint(engines)
	if versionErr == nil && enginesErr == nil {
		// Like npm, count a nightly as its release.
		n.Supported = new(allowed.Check(semver.New(v.Major(), v.Minor(), v.Patch(), "", "")))
	}
	return n
}
