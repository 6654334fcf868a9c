package openclaw

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
	"github.com/clawtriage/clawtriage/redact"
)

// An Address is what a printed command must say to select an installation. The zero value
// is the default installation. Every command that we advise is built from one.
type Address struct {
	Profile  string
	StateDir string // "" if it is the profile's own
	Shell    shell.Dialect
}

// Address names the state folder unless the profile alone leads there.
func (in *Installation) Address() Address {
	at := Address{Profile: in.Profile}
	implied := filepath.Join(in.Home, ".openclaw"+suffix(in.Profile))
	// A command with no flag follows the variable.
	variable := osutil.Absolute(in.Env.Get("OPENCLAW_STATE_DIR"), in.Home)
	isMisled := in.Profile == "" && variable != "" && osutil.Resolve(variable) != in.StateDir
	if isMisled || osutil.Resolve(implied) != in.StateDir {
		at.StateDir = in.StateDir
	}
	return at
}

// Command is the clawtriage command with args that acts on this installation, ready to be pasted.
func (in *Installation) Command(args ...string) string { return in.Address().Command(args...) }

// Command is a clawtriage command line. The selectors come last.
func (a Address) Command(args ...string) string {
	argv := append([]string{"clawtriage"}, args...)
	if a.StateDir != "" {
		argv = append(argv, "--state-dir", a.StateDir)
	}
	return a.Shell.Line(append(argv, a.profileFlag()...)...)
}

// OpenClaw is an openclaw command line. The selectors come first, so more words may be added.
func (a Address) OpenClaw(args ...string) string { return a.OpenClawBy([]string{"openclaw"}, args...) }

// OpenClawBy is OpenClaw with another launcher. OpenClaw has a variable for its state folder, and no flag.
func (a Address) OpenClawBy(launcher []string, args ...string) string {
	line := a.Shell.Line(slices.Concat(launcher, a.profileFlag(), args)...)
	if a.StateDir == "" {
		return line
	}
	return a.Shell.Set("OPENCLAW_STATE_DIR", a.StateDir) + line
}

func (a Address) profileFlag() []string {
	if a.Profile == "" {
		return nil
	}
	return []string{"--profile", a.Profile}
}

// selectorPaths keep redaction from putting a variable that is not set in place of a command's state folder,
// which would select the default installation. Both programs expand a ~ themselves.
func (in *Installation) selectorPaths() (paths []redact.Path) {
	dir := in.Address().StateDir
	if dir == "" {
		return nil
	}
	short := dir
	if rel, inHome := strings.CutPrefix(dir, osutil.Resolve(in.Home)+string(filepath.Separator)); inHome {
		short = filepath.Join("~", rel)
	}
	for _, lead := range []string{"--state-dir ", "OPENCLAW_STATE_DIR=", "OPENCLAW_STATE_DIR = "} {
		for _, quote := range []string{"", "'"} {
			paths = append(paths, redact.Path{Dir: lead + quote + dir, Name: lead + quote + short})
		}
	}
	return paths
}
