package service

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxFile = 2 << 20

// A Definition is the Gateway's service as its files describe it.
type Definition struct {
	Manager Manager
	Name    string // the unit or label
	Path    string // the file that defines it
	Args    []string
	Env     osutil.Env // with what its environment files hold
	DropIns []string
	// EnableLink is the symlink that starts the service at login, if its manager has one.
	EnableLink string
	// Script runs the Gateway without the manager, if the definition is a script. Such a service
	// can be started though its manager gives no state, and openclaw may restart it as its own child.
	Script []string

	files    []string // its drop-ins and environment files
	wrappers []string
	stderr   string // the file that takes its errors, if any
	record   string // the log of its starts and stops that OpenClaw keeps, if it is read
	lost     bool   // Path is gone
}

// An Owner is the installation whose service is wanted.
type Owner struct {
	System                  string // as in runtime.GOOS
	Home, StateDir, Profile string
	Suffix                  string // what the profile adds to names
	Env                     osutil.Env
}

func (o Owner) candidates() []Definition {
	return drivers[cmp.Or(bySystem[o.System], Systemd)].candidates(o)
}

// Read returns the owner's service, or nil if it has none.
func Read(o Owner) *Definition {
	for _, d := range o.candidates() {
		text, err := osutil.ReadText(d.Path, maxFile)
		if err != nil {
			continue
		}
		if codePageHeader.MatchString(string(text)) { // it is not UTF-8, and parse decodes it
			text, _ = os.ReadFile(d.Path)
		}
		drivers[d.Manager].parse(&d, string(text), o.Home)
		for _, path := range osutil.Glob(d.Path+".d", "*.conf") {
			if text, err := osutil.ReadText(path, maxFile); err == nil {
				drivers[d.Manager].parse(&d, string(text), o.Home)
				d.files, d.DropIns = append(d.files, path), append(d.DropIns, path)
			}
		}
		if d.serves(o) {
			return &d
		}
	}
	return nil
}

// Lost is the service that the owner would have, if its definition is gone. Otherwise it is nil.
func Lost(o Owner) *Definition {
	if d := o.candidates()[0]; !osutil.Present(d.Path) && d.serves(o) {
		d.lost = true
		return &d
	}
	return nil
}

// serves tells the owner's service from that of another state directory.
func (d *Definition) serves(o Owner) bool {
	if state := d.Env.Get("OPENCLAW_STATE_DIR"); state != "" {
		return osutil.Resolve(osutil.Absolute(state, o.Home)) == o.StateDir
	}
	return o.StateDir == filepath.Dir(d.Path) ||
		o.StateDir == osutil.Resolve(filepath.Join(o.Home, ".openclaw"+o.Suffix)) ||
		o.StateDir == osutil.Resolve(filepath.Join(o.Home, ".clawdbot"))
}

// loadEnv adds the variables in a file, if it can be read.
func (d *Definition) loadEnv(path string) {
	d.files = append(d.files, path)
	text, _ := osutil.ReadText(path, maxFile)
	for name, value := range osutil.ParseDotenv(string(text)) {
		d.Env = d.Env.With(name, value)
	}
}

// Companions lists the files beside the definition that the service needs: its
// drop-ins, environment files and wrapper, and the link that starts it at login.
func (d *Definition) Companions() (paths []string) {
	for _, path := range slices.Concat(d.files, []string{d.EnableLink}, d.wrappers) {
		if filepath.IsAbs(path) && osutil.Present(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Needs reports whether the definition names a file.
func (d *Definition) Needs(path string) bool {
	return slices.Contains(d.files, path) || slices.Contains(d.Args, path)
}

// Runs picks the entry script and the Node out of the service's command line. Either may be "".
func (d *Definition) Runs() (cli, node string) {
	for _, arg := range d.Args {
		switch name := strings.TrimSuffix(filepath.Base(arg), ".exe"); {
		case !filepath.IsAbs(arg):
		case name == "node" || name == "nodejs":
			node = arg
		case cli == "" && (name == "openclaw" || osutil.IsScript(arg)):
			cli = arg
		}
	}
	return cli, node
}

// Gone lists the Node and the script that the service runs, if they no longer exist.
func (d *Definition) Gone() (node, script string) {
	ifGone := func(path string) string {
		if osutil.Exists(path) || !utf8.ValidString(path) { // one in a code page that Go lacks cannot be looked for
			return ""
		}
		return path
	}
	script, node = d.Runs()
	return ifGone(node), ifGone(script)
}
