package setup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Job is how a scheduler starts clawtriage. The scheduler adds once or watch.
type Job struct {
	Binary string     `json:"binary"`
	Flags  []string   `json:"flags"`
	Env    osutil.Env `json:"env"`
	// Update, if set, is how often a second entry runs update.
	Update Cadence `json:"update,omitempty"`
}

// copiedVariables are the only variables copied from the caller. Each says where
// something is; none holds a secret or marks a process as an agent's.
var copiedVariables = []string{
	"OPENCLAW_HOME", "OPENCLAW_GATEWAY_PORT", "OPENCLAW_INCLUDE_ROOTS", "OPENCLAW_SYSTEMD_UNIT", "OPENCLAW_LAUNCHD_LABEL",
	"CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME",
	"XDG_RUNTIME_DIR", // without it, systemctl cannot reach the Gateway's service from cron
}

// NewJob pins this binary, our home, the installation and a PATH.
func NewJob(h *home.Home, in *openclaw.Installation, flags []string) (Job, error) {
	binary, err := self()
	if err != nil {
		return Job{}, err
	}
	env := append(osutil.Env{"HOME=" + in.Home, home.Variable + "=" + h.Dir}, in.LastingSelectors()...)
	for _, name := range copiedVariables {
		env = env.With(name, in.Env.Get(name))
	}
	job := Job{Binary: binary, Flags: flags, Env: env.With("PATH", searchPath(h, in))}
	for _, text := range slices.Concat(job.argv(""), job.Env) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return Job{}, fmt.Errorf("a scheduler cannot be given %q: use a path that is UTF-8 without control characters", text)
		}
	}
	return job, nil
}

func (j Job) argv(command string) []string { return append([]string{j.Binary, command}, j.Flags...) }

// flag returns the value that the job gives name, or "".
func (j Job) flag(name string) string {
	if i := slices.Index(j.Flags, name); i >= 0 && i+1 < len(j.Flags) {
		return j.Flags[i+1]
	}
	return ""
}

// self prefers the name we were started by, since a package manager's link outlives its target.
func self() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	if named, err := exec.LookPath(os.Args[0]); err == nil && osutil.Resolve(osutil.Absolute(named, "")) == osutil.Resolve(binary) {
		return filepath.Abs(named)
	}
	return binary, nil
}

// CheckBinary refuses a binary that go run will delete.
func (j Job) CheckBinary() error {
	if strings.Contains(filepath.ToSlash(j.Binary), "/go-build") {
		return errors.New("this binary is a temporary one from go run: use go install ./cmd/clawtriage, and run that")
	}
	return nil
}

// searchPath keeps the folders of PATH that supply a program we run, in their order.
func searchPath(h *home.Home, in *openclaw.Installation) string {
	programs := []string{"openclaw", "node", "npm", "pnpm", "bun", "git", "systemctl"}
	for _, name := range agent.Names() {
		programs = append(programs, string(name))
	}
	var paths, needed []string
	for _, program := range programs {
		paths = append(paths, agent.Locate(program, in.Env))
	}
	located := Locate(h, in)
	for _, path := range slices.Concat(paths, []string{located.CLI}, located.Nodes) {
		if path != "" {
			needed = append(needed, filepath.Dir(path))
		}
	}
	needed = append(needed, "/usr/local/bin", "/usr/bin", "/bin")

	var dirs []string
	for _, dir := range append(filepath.SplitList(in.Env.Get("PATH")), needed...) {
		dir = filepath.Clean(dir)
		if !slices.Contains(needed, dir) {
			continue
		}
		if strings.Contains(dir, "fnm_multishells") {
			dir = osutil.Resolve(dir) // fnm's link lasts only as long as its shell
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(os.PathListSeparator))
}

// Locate finds OpenClaw's program as a run would.
func Locate(h *home.Home, in *openclaw.Installation) openclaw.Program {
	if view, err := intake.Look(h, in); err == nil {
		return view.Program
	}
	return in.Locate(openclaw.Program{})
}
