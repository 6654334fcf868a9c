// Package openclaw holds all that is known of OpenClaw's files, databases,
// service and CLI. It writes no file of an installation.
package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// A Selector is the user's choice of installation. Empty fields fall back to
// OpenClaw's own variables and defaults.
type Selector struct {
	StateDir, Profile string
	CLI, Node         string
	Commands          Commands
	// Secrets, if set, names more values for the installation's redactor to remove.
	Secrets func(*Installation) []string
	// KnownAs, if set, returns the name that the installation in stateDir already has. The likely
	// ones are the selected and the default path, and each link on their way.
	KnownAs func(stateDir string, likely []string) string
}

// An Installation is one OpenClaw. What it reads from disk it reads once, so
// use Reload to see later changes. It is safe for concurrent use.
type Installation struct {
	Home       string // the user's home, which paths abbreviate to ~
	StateDir   string // with symlinks resolved
	ConfigPath string
	Workspace  string     // the default workspace
	Profile    string     // "" for the default profile
	Env        osutil.Env // our own environment

	name       string
	system     string // runtime.GOOS, unless a test plays another
	given      paths  // before symlinks are resolved
	standard   bool   // the state folder is the default one
	selector   Selector
	seen       *sightings
	drafts     map[string][]byte
	config     func() *Config
	service    func() *service.Definition
	redactor   func() *redact.Redactor
	workspaces func() []string
}

type paths struct{ state, config, workspace string }

var profileName = lazyregexp.MustCompile(`^(?i)[a-z0-9][a-z0-9_-]{0,63}$`)

// Select finds the installation that sel and env describe. It need not exist.
func Select(sel Selector, env osutil.Env) (*Installation, error) {
	userHome, err := osutil.UserHome(env)
	if err != nil {
		return nil, err
	}
	home := osutil.Absolute(cmp.Or(env.Get("OPENCLAW_HOME"), userHome), userHome)
	profile := cmp.Or(sel.Profile, env.Get("OPENCLAW_PROFILE"))
	if profile != "" && !profileName.MatchString(profile) {
		return nil, fmt.Errorf("invalid profile %q: use up to 64 letters, digits, - and _", profile)
	}
	profile = profileOrNone(profile)

	envState := osutil.Absolute(env.Get("OPENCLAW_STATE_DIR"), home)
	state := cmp.Or(osutil.Absolute(sel.StateDir, userHome), envState)
	if sel.StateDir == "" && sel.Profile != "" {
		state = filepath.Join(home, ".openclaw"+suffix(profile))
	}
	config, workspace := osutil.Absolute(env.Get("OPENCLAW_CONFIG_PATH"), home), env.Get("OPENCLAW_WORKSPACE_DIR")
	if envState != "" && osutil.Resolve(envState) != osutil.Resolve(state) {
		// The variables describe another installation than the flags do.
		config, workspace, profile = "", "", profileOrNone(sel.Profile)
	}
	if state == "" {
		state = firstExisting(filepath.Join(home, ".openclaw"), filepath.Join(home, ".clawdbot"))
		workspace = cmp.Or(workspace, filepath.Join(home, ".openclaw"+suffix(profile), "workspace"))
		config = cmp.Or(config, findConfig(state, filepath.Join(home, ".clawdbot")))
	} else if name, ok := strings.CutPrefix(state, filepath.Join(home, ".openclaw-")); ok && profileName.MatchString(name) {
		profile = cmp.Or(profile, name)
	}
	config = cmp.Or(config, findConfig(state))
	workspace = osutil.Absolute(cmp.Or(workspace, filepath.Join(state, "workspace")), home)

	sel.CLI, sel.Node = osutil.Absolute(sel.CLI, userHome), osutil.Absolute(sel.Node, userHome)
	in := &Installation{
		Home:     userHome,
		StateDir: osutil.Resolve(state),
		// The file's own name stays: includes and backups are relative to it.
		ConfigPath: resolveParent(config),
		Workspace:  osutil.Resolve(workspace),
		Profile:    profile,
		Env:        env,
		selector:   sel,
		seen:       &sightings{},
		system:     runtime.GOOS,
		given:      paths{state, config, workspace},
		standard:   osutil.Resolve(state) == osutil.Resolve(filepath.Join(home, ".openclaw")),
	}
	if sel.KnownAs != nil {
		likely := append(linkChain(state), linkChain(filepath.Join(home, ".openclaw"+suffix(profile)))...)
		in.name = sel.KnownAs(in.StateDir, likely)
	}
	return in.Reload(), nil
}

// Name identifies the installation in records, claims and ids. It is the state folder's path when it
// was first seen, which still leads there: a folder that is moved and leaves a symlink keeps its name.
func (in *Installation) Name() string { return cmp.Or(in.name, in.StateDir) }

// linkChain lists each path that path may once have resolved to: itself, and every link on its way.
func linkChain(path string) (chain []string) {
	for !slices.Contains(chain, path) {
		dir := osutil.Resolve(filepath.Dir(path))
		chain = append(chain, path, filepath.Join(dir, filepath.Base(path)))
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = filepath.Clean(target)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
	}
	return chain
}

// profileOrNone returns "" for the default profile.
func profileOrNone(profile string) string {
	if strings.EqualFold(profile, "default") {
		return ""
	}
	return profile
}

// findConfig returns the first config in dirs, or else where a new one would be.
func findConfig(dirs ...string) string {
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, "openclaw.json"), filepath.Join(dir, "clawdbot.json"))
	}
	return firstExisting(paths...)
}

// Reload returns the same installation with nothing read yet.
func (in *Installation) Reload() *Installation {
	fresh := *in
	fresh.config = sync.OnceValue(fresh.readConfig)
	fresh.service = sync.OnceValue(func() *service.Definition { return service.Read(fresh.owner()) })
	fresh.redactor = sync.OnceValue(fresh.newRedactor)
	fresh.workspaces = sync.OnceValue(fresh.readWorkspaces)
	return &fresh
}

// WithConfig returns the installation as it would be with another config file.
func (in *Installation) WithConfig(path string) *Installation {
	other := *in
	other.ConfigPath = path
	return other.Reload()
}

// Elsewhere returns an installation that has the user's home and environment, and dir for all of OpenClaw's files.
func (in *Installation) Elsewhere(dir string) *Installation {
	other := *in
	other.StateDir, other.ConfigPath, other.Workspace = dir, filepath.Join(dir, "openclaw.json"), filepath.Join(dir, "workspace")
	other.Env, other.Profile, other.seen = in.Env.With("OPENCLAW_HOME", dir), "", &sightings{}
	return other.Reload()
}

// WithDrafts returns the installation as it would be if files of its config, by path, held other texts.
func (in *Installation) WithDrafts(drafts map[string][]byte) *Installation {
	other := *in
	other.drafts = drafts
	return other.Reload()
}

// Selectors are the NAME=value entries that pin a child to this installation.
func (in *Installation) Selectors() osutil.Env {
	return paths{in.StateDir, in.ConfigPath, in.Workspace}.variables(in.Profile)
}

// LastingSelectors are Selectors with their symlinks kept, so that a later run goes where those then lead.
func (in *Installation) LastingSelectors() osutil.Env { return in.given.variables(in.Profile) }

func (p paths) variables(profile string) osutil.Env {
	return osutil.Env{
		"OPENCLAW_STATE_DIR=" + p.state,
		"OPENCLAW_CONFIG_PATH=" + p.config,
		"OPENCLAW_WORKSPACE_DIR=" + p.workspace,
	}.With("OPENCLAW_PROFILE", profile)
}

// IsDefault reports whether the state folder is the one that OpenClaw uses unless it is told otherwise.
func (in *Installation) IsDefault() bool { return in.standard }

// Named returns the installation under another name, which leads to the records kept under that.
func (in *Installation) Named(name string) *Installation {
	other := *in
	other.name = name
	return other.Reload()
}

// ExternallySupervised reports whether something else manages updates and restarts.
func (in *Installation) ExternallySupervised() bool {
	return strings.EqualFold(strings.TrimSpace(in.Config().Variable("OPENCLAW_SUPERVISOR_MODE")), "external")
}

// firstExisting returns the first path that exists, or else the first.
func firstExisting(paths ...string) string {
	for _, path := range paths {
		if osutil.Exists(path) {
			return path
		}
	}
	return paths[0]
}

// suffix is what a profile adds to the names of folders and services.
func suffix(profile string) string {
	if profile == "" {
		return ""
	}
	return "-" + profile
}

// Missing says what to do if the state folder does not exist, or returns "".
func (in *Installation) Missing() string {
	if _, err := os.Stat(in.StateDir); !errors.Is(err, os.ErrNotExist) {
		return ""
	}
	return in.StateDir + " does not exist: select OpenClaw's state folder with --state-dir or --profile"
}

// Moved returns the state folder that the same selection leads to now, if that is another: a symlink was changed.
func (in *Installation) Moved() (stateDir string, moved bool) {
	now, err := Select(in.selector, in.Env)
	if err != nil {
		return "", false
	}
	return now.StateDir, now.StateDir != in.StateDir
}
