package setup

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
)

const (
	pluginID     = "clawtriage"
	commandLimit = 5 * time.Minute
	maxComplaint = 600
)

//go:embed plugin
var pluginSource embed.FS

// PluginFiles are the plugin's texts, by name.
type PluginFiles map[string]string

// NewPlugin returns a plugin that starts clawtriage as job says. The job is data in a file of its own.
func NewPlugin(job Job) (PluginFiles, error) {
	env := map[string]string{"OPENCLAW_PROFILE": ""}
	for _, entry := range job.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	pinned, err := json.MarshalIndent(struct {
		Binary string            `json:"binary"`
		Flags  []string          `json:"flags"`
		Env    map[string]string `json:"env"`
	}{job.Binary, append([]string{}, job.Flags...), env}, "", "  ")
	if err != nil {
		return nil, err
	}
	files := PluginFiles{"pinned.js": "export default " + string(pinned) + ";\n"}
	entries, err := pluginSource.ReadDir("plugin")
	for _, entry := range entries {
		text, readErr := pluginSource.ReadFile("plugin/" + entry.Name())
		files[entry.Name()], err = string(text), errors.Join(err, readErr)
	}
	return files, err
}

// String shows each file under its name.
func (f PluginFiles) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, "==> "+name+" <==\n"+f[name])
	}
	return strings.Join(parts, "\n")
}

func (f PluginFiles) areIn(dir string) bool {
	for name, want := range f {
		if !fileHolds(filepath.Join(dir, name), want) {
			return false
		}
	}
	return true
}

// A PluginTarget is the installation that gets the plugin, which forwards slash commands.
// Only OpenClaw's own CLI changes the installation, under a claim.
type PluginTarget Target

// Where is the folder that OpenClaw installs the plugin in.
func (t PluginTarget) Where() string { return filepath.Join(t.In.StateDir, "extensions", pluginID) }

// source is the folder that OpenClaw copies, and records as the plugin's origin.
func (t PluginTarget) source() string { return Target(t).file("plugin") }

func (t PluginTarget) enabled() bool {
	var config struct {
		Plugins struct {
			Entries map[string]struct{ Enabled bool }
		}
	}
	t.In.Reload().Config().Decode(&config)
	return config.Plugins.Entries[pluginID].Enabled
}

// Install makes files the installed and enabled plugin, and reports whether anything had to change.
func (t PluginTarget) Install(ctx context.Context, files PluginFiles) (changed bool, err error) {
	if files.areIn(t.Where()) && t.enabled() {
		return false, nil
	}
	return true, t.change(ctx, func(plugins func(...string) error) error {
		if err := os.MkdirAll(t.source(), 0o700); err != nil {
			return err
		}
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(t.source(), name), []byte(text), 0o600); err != nil {
				return err
			}
		}
		err := plugins("install", t.source(), "--force", "--accept-capabilities")
		if err == nil && !t.enabled() {
			err = plugins("enable", pluginID) // a removal leaves it disabled, even for the next install
		}
		if err == nil && !files.areIn(t.Where()) {
			err = fmt.Errorf("OpenClaw reported success, but the plugin is not in %s; see: %s",
				t.Where(), t.In.Address().OpenClaw("plugins", "inspect", pluginID))
		}
		return err
	})
}

// Remove uninstalls the plugin, and reports whether there was one.
func (t PluginTarget) Remove(ctx context.Context) (changed bool, err error) {
	_, err = os.Stat(t.Where())
	changed = !errors.Is(err, fs.ErrNotExist) || t.enabled()
	if changed {
		uninstall := func(plugins func(...string) error) error { return plugins("uninstall", pluginID, "--force") }
		if err := t.change(ctx, uninstall); err != nil {
			return false, err
		}
	}
	return changed, os.RemoveAll(t.source())
}

// change holds the installation's claim while work runs subcommands of openclaw plugins.
func (t PluginTarget) change(ctx context.Context, work func(plugins func(...string) error) error) error {
	cli := t.In.Unchecked(Locate(t.Home, t.In))
	if cli.Program.CLI == "" {
		return errors.New("openclaw was not found; name it with --openclaw")
	}
	lease, err := t.Home.Acquire(ctx, claims.Request{Installation: t.In.Name(), Subject: "setup plugin"})
	if err != nil {
		return fmt.Errorf("cannot change the plugin now: %w", err)
	}
	if err := t.Home.Reserve(ctx, lease, t.In.StateDir); err != nil {
		return errors.Join(fmt.Errorf("cannot change the plugin now: %w", err), t.Home.Release(ctx, lease, "setup plugin was refused"))
	}
	err = work(func(args ...string) error {
		argv := cli.Argv(append([]string{"plugins"}, args...)...)
		out, err := cli.Exec(ctx, lease, commandLimit, t.Home.Config.Repair.Grace.Duration(), argv)
		if err == nil && (out.ExitCode != 0 || out.Signal != "") {
			err = errors.New(t.In.Excerpt(out.Complaint(), maxComplaint))
		}
		if err != nil {
			return fmt.Errorf("openclaw plugins %s failed: %w", args[0], err)
		}
		return nil
	})
	return errors.Join(err, t.Home.Release(ctx, lease, "setup plugin ended"))
}
