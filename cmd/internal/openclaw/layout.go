package openclaw

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// notState names what the top of the state folder holds beside stored data: code, downloads and the user's own writing.
var notState = []string{
	".clawtriage", "backups", "bin", "browser", "canvas", "completions", "dev", "extensions", "git", "hooks", "lib",
	"npm", "npm-runtime", "plugin-skills", "sandbox", "sandboxes", "service-env", "skills", "tools", "update-reports",
}

// neverState names the folders that hold no stored data, at any depth.
var neverState = []string{".cache", ".git", ".tmp", "cache", "logs", "media", "node_modules", "tmp"}

// transientEndings mark the files that mean nothing without the process that made them.
var transientEndings = []string{".lock", "-lock.sqlite", ".lock.sqlite", "-writer.sqlite", ".log", ".pid", ".sock", ".tmp", "-wal", "-shm", "-journal"}

func isTransient(name string) bool {
	return slices.ContainsFunc(transientEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// credentialNames mark the files and folders whose older copy may hold a key that no longer works.
var credentialNames = []string{"credentials", "identity", "devices", "secrets", "auth", "oauth"}

func (in *Installation) agentEntries() []agentEntry {
	a := in.Config().known.Agents
	return slices.Concat([]agentEntry{a.Defaults}, slices.Collect(maps.Values(a.Entries)), a.List)
}

// AgentDirs lists the folders of agents and of conversations that the config names. They may lie outside the state folder.
func (in *Installation) AgentDirs() (dirs []string) {
	for _, entry := range in.agentEntries() {
		if entry.AgentDir != "" {
			dirs = append(dirs, osutil.Absolute(entry.AgentDir, in.Home))
		}
	}
	for _, store := range in.sessionStores() {
		dirs = append(dirs, filepath.Dir(store))
	}
	return dirs
}

// sessionStores are the paths that session.store gives, one for each agent. A database is named after them.
func (in *Installation) sessionStores() (paths []string) {
	store := osutil.Absolute(in.Config().known.Session.Store, in.Home)
	if store == "" {
		return nil
	}
	dirs, _ := filepath.Glob(strings.ReplaceAll(osutil.EscapeGlob(filepath.Dir(store)), "{agentId}", "*"))
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, filepath.Base(store)))
	}
	return paths
}

// OutsideFiles lists the logins and conversations that older releases keep as files in those folders, outside the state folder.
func (in *Installation) OutsideFiles() (paths []string) {
	for _, dir := range in.AgentDirs() {
		for _, pattern := range []string{"auth*.json", "sessions.json", "*.jsonl"} {
			if !Within(in.StateDir, dir) {
				paths = append(paths, osutil.Glob(dir, pattern)...)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Workspaces lists the agents' workspaces, but for one that holds the state folder.
func (in *Installation) Workspaces() []string {
	dirs := append(osutil.Glob(in.StateDir, "workspace-*"), in.workspaces()...)
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return filepath.Base(dir) == "workspace-attestations" })
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// WorkspaceFiles lists what a later release's Doctor may take out of the workspaces.
func (in *Installation) WorkspaceFiles(ctx context.Context) (paths []string) {
	const movesSkills = 16 // the schema whose migration moves the skills that the Workshop made
	patterns := []string{"HEARTBEAT.md", "TOOLS.md", "openclaw-workspace-state.json", ".openclaw/workspace-state.json"}
	if schema, _ := in.StateDatabase().Schema(ctx); schema > 0 && schema < movesSkills && in.StateDatabase().HasWorkshop(ctx) {
		patterns = append(patterns, "skills/*")
	}
	for _, dir := range in.Workspaces() {
		for _, pattern := range patterns {
			paths = append(paths, osutil.Glob(dir, pattern)...)
		}
	}
	return paths
}

// InWorkspace reports whether path belongs to an agent's workspace. A workspace
// that holds the whole state folder, such as the user's home, claims nothing in it.
func (in *Installation) InWorkspace(path string) bool {
	if rel, err := filepath.Rel(in.StateDir, path); err == nil && strings.HasPrefix(rel, "workspace") {
		return true
	}
	path = osutil.Resolve(path)
	return slices.ContainsFunc(in.workspaces(), func(workspace string) bool {
		rel, err := filepath.Rel(workspace, path)
		return err == nil && filepath.IsLocal(rel)
	})
}

func (in *Installation) readWorkspaces() (dirs []string) {
	for _, e := range append(in.agentEntries(), agentEntry{Workspace: in.Workspace}) {
		if dir := osutil.Absolute(e.Workspace, in.Home); dir != "" && !Within(dir, in.StateDir) {
			dirs = append(dirs, osutil.Resolve(dir))
		}
	}
	return dirs
}

// StateFiles lists every database, and the other stored files by their paths within the state folder.
// It leaves out the config, and the files and folders in skip.
func (in *Installation) StateFiles(skip ...string) (databases []statedb.Database, others []string, err error) {
	databases = in.CoreDatabases()
	skip = slices.Concat(skip, in.ConfigFiles(), in.EnvFiles())
	err = filepath.WalkDir(in.StateDir, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the Gateway is at work
		}
		if path == in.StateDir {
			return err
		}
		name, top := d.Name(), filepath.Dir(path) == in.StateDir
		leftOut := slices.Contains(skip, path) || (top && slices.Contains(notState, name)) ||
			strings.HasPrefix(name, ".clawtriage-")
		hasEnding := func(ending string) bool { return strings.HasSuffix(name, ending) }
		switch {
		case d.IsDir() && (leftOut || slices.Contains(neverState, name) || in.InWorkspace(path)):
			return fs.SkipDir
		case err != nil:
			return err
		case !d.Type().IsRegular(), leftOut, isTransient(name):
		case strings.HasPrefix(path, in.ConfigPath+"."): // OpenClaw's copies of the config
		case slices.ContainsFunc(databases, func(db statedb.Database) bool { return osutil.Resolve(db.Path) == path }):
		case hasEnding(".sqlite") || hasEnding(".sqlite3") || hasEnding(".db"):
			databases = append(databases, statedb.Database{Path: path})
		default:
			others = append(others, path[len(in.StateDir)+1:])
		}
		return nil
	})
	return databases, others, err
}

// IsCredential reports whether a path within the state folder holds keys or pairings.
func IsCredential(rel string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(rel), "/"), func(name string) bool {
		isNamed := func(word string) bool { return strings.HasPrefix(name, word) }
		return slices.ContainsFunc(credentialNames, isNamed) || filepath.Ext(name) == ".key"
	})
}

// ConfigParts lists the config, and then the files that it includes.
func (in *Installation) ConfigParts() []ConfigFile {
	return append([]ConfigFile{{Path: in.ConfigPath}}, in.Config().includes...)
}

// ConfigFiles are the paths of ConfigParts.
func (in *Installation) ConfigFiles() (paths []string) {
	for _, file := range in.ConfigParts() {
		paths = append(paths, file.Path)
	}
	return paths
}

// ConfigDirs lists the folders that may hold the config, its includes and its .env files.
func (in *Installation) ConfigDirs() []string {
	return append(in.includeRoots(), in.StateDir, filepath.Join(in.Home, ".config", "openclaw"))
}

func (in *Installation) includeRoots() []string {
	return append(filepath.SplitList(in.Env.Get("OPENCLAW_INCLUDE_ROOTS")), filepath.Dir(in.ConfigPath))
}

// EnvFiles lists where the config's variables may be, weakest first.
func (in *Installation) EnvFiles() []string {
	own := filepath.Join(in.StateDir, ".env")
	if in.StateDir == osutil.Resolve(filepath.Join(in.Home, ".openclaw")) {
		return []string{filepath.Join(in.Home, ".config", "openclaw", "gateway.env"), own}
	}
	return []string{own}
}

// ConfigBackups lists the copies that OpenClaw keeps of its config, best first. They need not exist.
func (in *Installation) ConfigBackups() []string {
	return []string{in.ConfigPath + ".last-good", in.ConfigPath + ".bak"}
}

// OtherProfiles lists the user's other installations that run the package at one of roots.
// One with no service runs whichever openclaw is on PATH, and counts while its Gateway answers.
func (in *Installation) OtherProfiles(ctx context.Context, roots ...string) (others []*Installation) {
	for _, other := range in.Siblings() {
		root := other.GatewayProgram(Program{}).Root
		runs := other.Service() != nil || (other.gatewayLock().Port != 0 && other.Gateway().Answers(ctx))
		if runs && (root == "" || slices.Contains(roots, root)) {
			others = append(others, other)
		}
	}
	return others
}

// Siblings lists the user's other installations: the default one and each profile, if it has a config.
// Their environment lacks the variables that describe this one.
func (in *Installation) Siblings() (others []*Installation) {
	env := in.Env.With("HOME", in.Home)
	for _, name := range []string{
		"STATE_DIR", "CONFIG_PATH", "WORKSPACE_DIR", "PROFILE", "GATEWAY_PORT", "GATEWAY_TOKEN", "GATEWAY_PASSWORD",
		"SYSTEMD_UNIT", "LAUNCHD_LABEL",
	} {
		env = env.With("OPENCLAW_"+name, "")
	}
	home := osutil.Absolute(cmp.Or(env.Get("OPENCLAW_HOME"), in.Home), in.Home)
	seen := []string{in.StateDir}
	for _, dir := range slices.Insert(osutil.Glob(home, ".openclaw-*"), 0, filepath.Join(home, ".openclaw")) {
		other, err := Select(Selector{StateDir: dir}, env)
		if err == nil && !slices.Contains(seen, other.StateDir) && osutil.Exists(other.ConfigPath) {
			others, seen = append(others, other), append(seen, other.StateDir)
		}
	}
	return others
}

// Leftovers lists the folders that a package manager or the updater moved aside, or staged, beside the package.
func (p Program) Leftovers() (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(p.Root))
	for _, e := range entries {
		if name := e.Name(); p.Root != "" && (strings.HasPrefix(name, ".openclaw") || strings.HasPrefix(name, "openclaw.")) {
			dirs = append(dirs, filepath.Join(filepath.Dir(p.Root), name))
		}
	}
	return dirs
}

// Backups lists the earlier packages that the updater has kept.
func (p Program) Backups() []string {
	return slices.DeleteFunc(p.Leftovers(), func(dir string) bool {
		return !strings.HasPrefix(filepath.Base(dir), ".openclaw.package-backup-")
	})
}
