package intake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// editTime is how long after a save the config counts as still being edited.
const editTime = time.Minute

// maxValidations is how often one config is given to a CLI that does not answer.
const maxValidations = 3

// configMemory is the verdict on the config that a serving Gateway will next start on.
type configMemory struct {
	Stamp string `json:"stamp"`
	Fault string `json:"fault,omitempty"`
	// Failed counts the validations of it that could not be run.
	Failed int `json:"failed,omitempty"`
}

// servedConfig is the last config that a Gateway started on and worked with.
type servedConfig struct {
	Hash    string    `json:"hash"`
	Written time.Time `json:"written"`
}

func configHash(in *openclaw.Installation) string {
	hash := sha256.New()
	for _, path := range in.ConfigFiles() {
		text, _ := os.ReadFile(path) // one that is gone counts as empty
		hash.Write(append(text, 0))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// ConfigChanged is when the config got its present text. Saving the text that has served again is no change.
func (v *View) ConfigChanged() time.Time {
	if served := v.patrol.Config; served.Hash == configHash(v.In) {
		return served.Written
	}
	return v.In.ConfigWritten()
}

// ConfigFaultPath is the file that changes when ConfigFault may have.
func ConfigFaultPath(h *home.Home, in *openclaw.Installation) string {
	return filepath.Join(h.InstallationDir(in), "config-check.json")
}

// ConfigFault warns of a config that was last found invalid under a serving Gateway, or returns "".
func ConfigFault(h *home.Home, in *openclaw.Installation) string {
	var m configMemory
	_, _ = home.LoadOrRebuild(ConfigFaultPath(h, in), journalVersion, &m, nil) // one that cannot be read says nothing
	if m.Stamp != osutil.Stamp(in.ConfigFiles()...) {
		return ""
	}
	return m.Fault
}

// watchConfig judges each saved config once, when the editing has stopped. It changes nothing.
func (i Intake) watchConfig(ctx context.Context, v *View) {
	var m configMemory
	record, err := home.LoadOrRebuild(ConfigFaultPath(i.Home, v.In), journalVersion, &m, nil)
	stamp := osutil.Stamp(v.In.ConfigFiles()...)
	isJudged := m.Stamp == stamp && (m.Failed == 0 || m.Failed >= maxValidations)
	if err != nil || isJudged || time.Since(v.In.ConfigWritten()).Abs() < editTime || !i.undisturbed(ctx, v) {
		return
	}
	fault, err := mend.Mender{In: v.In, Validate: func(config *openclaw.Config) ([]openclaw.Finding, error) {
		return v.In.Unchecked(v.Program).Validate(ctx, config, i.Home.Config.Checks.Timeout.Duration())
	}}.Fault() // a CLI that does not load is the patrol's to report
	if fault != "" {
		fault = "OpenClaw's config is invalid, and the Gateway will fail at its next start: " + v.In.Redact(fault) +
			". Nothing was changed."
	}
	next := configMemory{Stamp: stamp, Fault: fault}
	if err != nil {
		next.Failed = 1
		if m.Stamp == stamp {
			next.Failed += m.Failed
		}
	}
	if ctx.Err() == nil && record.Save(next) == nil && fault != "" && fault != m.Fault {
		i.Tell.Warn(fault)
	}
}
