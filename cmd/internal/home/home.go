// Package home is clawtriage's own folder: its paths, its config, the store for
// records, and the claims and turns that workflows take from it.
package home

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Variable names the home. XDG variables are ignored on purpose: cron lacks
// them, and two homes would mean two owners.
const Variable = "CLAWTRIAGE_HOME"

const configName = "config.json5"

// A Home is created by whatever first writes to it.
type Home struct {
	Dir    string
	Config config.Config
	// ConfigFault is what is wrong with the config file. Config then holds only what was understood,
	// and may lack a limit: nothing may be launched, spent or pruned.
	ConfigFault error
	Claims      *claims.Store

	userHome string
}

// Open finds the home that env names and reads its config. A faulty config is no error: see [Home.ConfigFault].
func Open(env osutil.Env) (*Home, error) {
	user, err := osutil.UserHome(env)
	if err != nil {
		return nil, err
	}
	h := &Home{Dir: osutil.Absolute(cmp.Or(env.Get(Variable), "~/.clawtriage"), user), userHome: user}
	h.Config, h.ConfigFault = config.Read(h.Path(configName))
	h.Claims = claims.Open(h.Dir, claims.Options{RequireProof: h.Config.Claims.RequireProof})
	return h, nil
}

// ConfigError is the config's fault, if any, with what it means for an unattended run.
func (h *Home) ConfigError() error {
	if h.ConfigFault == nil {
		return nil
	}
	return fmt.Errorf("no repair or task starts until the config is corrected: %w", h.ConfigFault)
}

// Path joins elem to the home.
func (h *Home) Path(elem ...string) string {
	return filepath.Join(append([]string{h.Dir}, elem...)...)
}

// InstallationDir holds what is remembered about one installation.
func (h *Home) InstallationDir(in *openclaw.Installation) string {
	return h.dirOf(in.Name())
}

// Reveal reads one of the config's secrets. A relative path starts at the home.
func (h *Home) Reveal(s config.Secret, in *openclaw.Installation) (string, error) {
	return s.Reveal(h.Dir, in)
}

// Secrets lists the config's secrets, for a redactor.
func (h *Home) Secrets(in *openclaw.Installation) []string { return h.Config.Secrets(h.Dir, in) }
