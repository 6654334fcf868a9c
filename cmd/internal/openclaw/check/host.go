package check

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Host is what was measured of the machine around an installation: disks, folders, Node, files
// and the port. All of its text is redacted. What could not be measured is left out.
type Host struct {
	Disks     []Disk     `json:"disks,omitempty"`
	Folders   []Folder   `json:"folders,omitempty"`
	Node      *Node      `json:"node,omitempty"`
	Files     *Files     `json:"files,omitempty"`
	Leftovers *Leftovers `json:"leftovers,omitempty"`
	Port      *Port      `json:"port,omitempty"`
	NPMLog    *NPMLog    `json:"npmLog,omitempty"`
}

// A Role says what a folder is for.
type Role string

// The folders that an update writes to.
const (
	State    Role = "state"
	Temp     Role = "temp"
	Prefix   Role = "prefix" // the folder that holds the package
	Package  Role = "package"
	Launcher Role = "launcher"
	NPMCache Role = "npm cache"
)

// maxText is the most bytes that one text in a Host may hold.
const maxText = 300

// InspectHost measures the host. It only reads, and starts no process. nodeVersion is that of the
// Node that runs p, or "" if unknown. since is when the failure began; it selects npm's log.
func InspectHost(ctx context.Context, in *openclaw.Installation, p openclaw.Program, nodeVersion string, since time.Time) Host {
	npm := readNPMConfig(in, p)
	dirs := map[Role]string{
		State:   in.StateDir,
		Prefix:  cmp.Or(packagesDir(p), p.Root),
		Package: p.Root,
	}
	if p.Prefix() != "" {
		dirs[NPMCache], dirs[Launcher] = npm.cache, p.Prefix()
	}
	if launcher, _ := p.NPMLauncher(); launcher != "" {
		dirs[Launcher] = filepath.Dir(launcher)
	}
	if dirs[Package] == dirs[Prefix] {
		delete(dirs, Package)
	}

	h := Host{
		Disks:     inspectDisks(ctx, in, p),
		Node:      inspectNode(in, p, nodeVersion),
		Files:     inspectFiles(ctx, in, p),
		Leftovers: inspectLeftovers(in, p),
		Port:      inspectPort(ctx, in, p),
		NPMLog:    inspectNPMLog(in, npm.logs, since),
	}
	for _, role := range []Role{Prefix, Package, Launcher, NPMCache, State} {
		if folder, ok := inspectFolder(in, role, dirs[role]); ok {
			h.Folders = append(h.Folders, folder)
		}
	}
	return h
}

// packagesDir is the node_modules that holds the package, or "". A git
// checkout has none: the folders beside it are unrelated.
func packagesDir(p openclaw.Program) string {
	if dir := filepath.Dir(p.Root); filepath.Base(dir) == "node_modules" {
		return dir
	}
	return ""
}
