package openclaw

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Plugin is one that the user installed, as opposed to one that comes with the package.
type Plugin struct {
	ID      string
	Dir     string
	Package string // its name on npm
	Version string
}

// PluginDirs lists the folders that OpenClaw installs plugins in, one folder for each.
func (in *Installation) PluginDirs() []string {
	return []string{
		filepath.Join(in.StateDir, "extensions"), filepath.Join(in.StateDir, "npm", "projects"), filepath.Join(in.StateDir, "git"),
	}
}

// Plugins lists the installed plugins. A linked one is the user's own work, and is left out.
func (in *Installation) Plugins() (all []Plugin) {
	for _, parent := range in.PluginDirs() {
		entries, _ := os.ReadDir(parent)
		for _, e := range entries {
			if dir := filepath.Join(parent, e.Name()); e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
				all = append(all, readPlugin(dir))
			}
		}
	}
	// Before 2026.5.28, all of npm's share one project.
	shared := filepath.Join(in.StateDir, "npm")
	for _, name := range slices.Sorted(maps.Keys(Program{Root: shared}.Package().Dependencies)) {
		if p := readPlugin(filepath.Join(shared, "node_modules", name)); p.Package != "" {
			all = append(all, p)
		}
	}
	return all
}

// PluginVersions has the highest of each id, as an update leaves the older one there for a while.
func (in *Installation) PluginVersions() map[string]string {
	versions := map[string]string{}
	for _, p := range in.Plugins() {
		if known, has := versions[p.ID]; !has || IsBefore(known, p.Version) {
			versions[p.ID] = p.Version
		}
	}
	return versions
}

// IsRecordedIn reports whether an install record names the plugin's folder.
func (p Plugin) IsRecordedIn(record json.RawMessage) bool {
	var r struct{ InstallPath string }
	return json.Unmarshal(record, &r) == nil && r.InstallPath != "" && Within(p.Dir, r.InstallPath)
}

// LinkedPlugins lists the folders of the plugins that the config loads from where the user keeps them.
func (in *Installation) LinkedPlugins() (dirs []string) {
	for _, path := range in.Config().known.Plugins.Load.Paths {
		path = osutil.Absolute(path, in.Home)
		if IsPluginCode(filepath.Base(path)) && filepath.Dir(path) != in.Home {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path)
	}
	return dirs
}

// PluginsLeftOut lists the plugins in use that come with the installed package, and not with next.
func (in *Installation) PluginsLeftOut(installed, next Program) (ids []string) {
	bundled := func(p Program, id string) string { return filepath.Join(p.Root, "dist", "extensions", id) }
	entries, _ := os.ReadDir(bundled(installed, ""))
	for _, e := range entries {
		id := e.Name()
		isInstalled := slices.ContainsFunc(in.Plugins(), func(p Plugin) bool { return p.ID == id })
		if !osutil.Exists(bundled(next, id)) && !isInstalled && in.Wants("plugin "+id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// readPlugin reads the manifest in dir, in a git clone there, or in the package that an npm project there installs.
func readPlugin(dir string) Plugin {
	places := []string{dir, filepath.Join(dir, "repo")}
	for _, name := range slices.Sorted(maps.Keys(Program{Root: dir}.Package().Dependencies)) {
		places = append(places, filepath.Join(dir, "node_modules", name))
	}
	for _, place := range places {
		var manifest struct{ ID string }
		err := osutil.ReadJSON(filepath.Join(place, "openclaw.plugin.json"), maxConfigFile, &manifest)
		if err == nil && manifest.ID != "" {
			pkg := Program{Root: place}.Package()
			return Plugin{ID: manifest.ID, Dir: dir, Package: pkg.Name, Version: pkg.Version}
		}
	}
	return Plugin{ID: filepath.Base(dir), Dir: dir}
}

var (
	codeEndings   = strings.Fields(".js .mjs .cjs .jsx .ts .mts .cts .tsx .node .wasm .py .sh")
	manifestNames = []string{"package.json", "package-lock.json", "openclaw.plugin.json"}
)

// IsPluginCode tells a file that came with a plugin from one that it may write, by its path in the plugin's folder.
func IsPluginCode(rel string) bool {
	isShipped := strings.Count(rel, "node_modules") > 1 || slices.Contains(strings.Split(filepath.ToSlash(rel), "/"), "dist")
	return slices.Contains(codeEndings, filepath.Ext(rel)) || slices.Contains(manifestNames, filepath.Base(rel)) ||
		(isShipped && filepath.Ext(rel) == ".json")
}

// PluginDisabled reports whether the config turns a plugin off.
func (c *Config) PluginDisabled(id string) bool {
	p := c.known.Plugins
	return isFalse(p.Enabled) || isFalse(p.Entries[id].Enabled) || slices.Contains(p.Deny, id)
}

func isFalse(b *bool) bool { return b != nil && !*b }

// Wants reports whether the config still asks for a plugin or channel, named as by [Answer.Working].
func (in *Installation) Wants(name string) bool {
	config := in.Config().known
	kind, id, _ := strings.Cut(name, " ")
	if in.Config().PluginDisabled(id) {
		return false
	}
	if channel := config.Channels[id]; kind == "channel" || channel != nil {
		return channel != nil && !isFalse(channel.Enabled)
	}
	isAllowed := len(config.Plugins.Allow) == 0 || slices.Contains(config.Plugins.Allow, id)
	return isAllowed && in.Config().isUsersPlugin(id, in.Plugins())
}

// isUsersPlugin reports a plugin that the config names, or that is among those installed.
func (c *Config) isUsersPlugin(id string, installed []Plugin) bool {
	_, isNamed := c.known.Plugins.Entries[id]
	return isNamed || slices.ContainsFunc(installed, func(p Plugin) bool { return p.ID == id })
}
