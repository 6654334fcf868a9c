package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

var releaseName = lazyregexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z._-]{0,63}$`)

// CheckReleaseName accepts a version or a tag, and refuses what a package manager would take for a path, range or flag.
func CheckReleaseName(name string) error {
	isPartial := name != "" && name[0] >= '0' && name[0] <= '9' && !exactVersion.MatchString(name)
	if !releaseName.MatchString(name) || isPartial {
		return fmt.Errorf("%q is neither a version, such as 2026.9.6, nor a tag, such as latest", name)
	}
	return nil
}

// UpdateSettings are what the config says of updates.
type UpdateSettings struct {
	Channel string
	Auto    struct{ Enabled bool }
}

// Updates reads the config's update section.
func (c *Config) Updates() UpdateSettings { return c.known.Update }

// ExtendedStable is the channel, and the tag, of the releases whose last number is 33 or more.
const ExtendedStable = "extended-stable"

// Tag is the registry's tag for the channel. With none set, OpenClaw stays on that of the installed version.
func (u UpdateSettings) Tag(installed string) string {
	const firstExtended = 33
	v, _, isVersion := splitCorrection(installed)
	switch {
	case u.Channel != "" && u.Channel != "stable":
		return u.Channel
	case u.Channel == "" && strings.Contains(installed, "beta"):
		return "beta"
	case u.Channel == "" && isVersion && v.Patch() >= firstExtended:
		return ExtendedStable
	}
	return "latest"
}

// UpdateDoctorEnv tells Doctor that an update runs it. It then migrates, and leaves its other repairs and the service alone.
var UpdateDoctorEnv = osutil.Env{
	"OPENCLAW_UPDATE_IN_PROGRESS=1", "OPENCLAW_UPDATE_PARENT_SUPPORTS_DOCTOR_CONFIG_WRITE=1",
	"OPENCLAW_UPDATE_PARENT_SUPPORTS_GATEWAY_RESTART=1", "OPENCLAW_UPDATE_DEFER_CONFIGURED_PLUGIN_INSTALL_REPAIR=1",
	"OPENCLAW_UPDATE_PARENT_ALLOWS_GATEWAY_SERVICE_REPAIR=0", "OPENCLAW_UPDATE_PARENT_ALLOWS_GATEWAY_ACTIVATION=0",
}

// ManagerArgv finds the program, such as a package manager, that a command line begins with. It is nil if that is not on PATH.
func (c CLI) ManagerArgv(argv ...string) []string {
	if len(argv) == 0 {
		return nil
	}
	path := c.find(argv[0])
	switch {
	case path == "":
		return nil
	case filepath.Ext(path) == ".cmd" && argv[0] == "npm":
		return append([]string{c.Node, filepath.Join(filepath.Dir(path), "node_modules", "npm", "bin", "npm-cli.js")}, argv[1:]...)
	}
	return append([]string{path}, argv[1:]...)
}

// FindRelease asks the user's registry for a version or tag. The error quotes the package manager.
func (c CLI) FindRelease(ctx context.Context, name string, limit time.Duration) (Package, error) {
	var argv []string
	for _, manager := range []string{"npm", "pnpm"} {
		if argv == nil {
			argv = c.ManagerArgv(manager, "view", "openclaw@"+name, "--json")
		}
	}
	if argv == nil {
		return Package{}, errors.New("npm: command not found")
	}
	// Left to itself, npm spends over a minute on a registry that is down.
	patient := *c.In
	patient.Env = c.In.Env.With("npm_config_fetch_retries", "1").With("npm_config_fetch_retry_mintimeout", "2000")
	c.In = &patient
	out, err := c.Exec(ctx, nil, limit, time.Second, argv)
	if err != nil {
		return Package{}, fmt.Errorf("the registry timed out: %w", err)
	}
	if out.ExitCode != 0 {
		return Package{}, errors.New(cmp.Or(strings.TrimSpace(string(out.Stderr)), out.Complaint()))
	}
	// npm 12 prints a list even of one version.
	list := []Package{{}}
	if json.Unmarshal(out.Stdout, &list) != nil {
		list = []Package{{}}
		_ = json.Unmarshal(out.Stdout, &list[0]) // a mistyped detail costs only that detail
	}
	if len(list) == 0 || !exactVersion.MatchString(list[len(list)-1].Version) {
		return Package{}, fmt.Errorf("no matching version found for openclaw@%s", name)
	}
	return list[len(list)-1], nil
}

// Download is the command that fetches a version into the store of a manager that does not share npm's cache, or nil.
func (p Program) Download(version string) []string {
	if p.Manager() == PNPM {
		return []string{"pnpm", "store", "add", "openclaw@" + version}
	}
	return nil
}

// InsideGateway reports whether this process would end with the Gateway, whose latest start is last.
func (in *Installation) InsideGateway(ctx context.Context, last *statedb.Boot) bool {
	if in.Env.Get("OPENCLAW_SERVICE_KIND") == "gateway" {
		return true
	}
	if groups, err := os.ReadFile("/proc/self/cgroup"); err == nil && in.Service() != nil {
		if strings.Contains(string(groups), "/"+in.Service().Name) {
			return true
		}
	}
	p, err := process.NewProcessWithContext(ctx, int32(os.Getppid()))
	for ; err == nil && last != nil && last.Starting(); p, err = p.ParentWithContext(ctx) {
		if int(p.Pid) == last.PID || p.Pid <= 1 {
			return int(p.Pid) == last.PID
		}
	}
	return false
}

// Working lists, from the answer of AskHealth, the channels that run and the user's plugins that are loaded.
// A plugin that came with the package counts only if the config names it: a release may drop the others.
func (a Answer) Working(in *Installation) (names []string) {
	var health struct {
		Plugins struct {
			Loaded              []string
			Errors, Unavailable []pluginState
		}
		Channels map[string]struct{ Running, Connected *bool }
	}
	_ = json.Unmarshal(a.JSON, &health) // a mistyped detail costs only that detail
	installed, failing := in.Plugins(), append(health.Plugins.Errors, health.Plugins.Unavailable...)
	for _, id := range health.Plugins.Loaded {
		isUsers := in.Config().isUsersPlugin(id, installed)
		if isUsers && !slices.ContainsFunc(failing, func(p pluginState) bool { return p.ID == id }) {
			names = append(names, "plugin "+id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(health.Channels)) {
		if c := health.Channels[id]; isTrue(c.Running) && (c.Connected == nil || *c.Connected) {
			names = append(names, "channel "+id)
		}
	}
	return names
}
