//go:build real

package realtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// commandLimit is above clawtriage's own limit on an attempt, so that it only
// ends a command that hangs.
const commandLimit = 15 * time.Minute

// A home is a user's scratch home folder, in which the four agents talk to a
// scripted model. Homes share OpenClaw's folder in /tmp and the Gateway's port,
// so tests do not run in parallel.
type home struct {
	t     *testing.T
	dir   string
	model *modeltest.Server
	env   []string // all that a command inherits; a later entry wins
	enter []string // the command that runs a program beside the home's systemd, if it has one
}

// newHome makes a home whose model follows steps. It has no OpenClaw config yet.
func newHome(t *testing.T, steps ...modeltest.Step) *home {
	t.Helper()
	h := &home{t: t, dir: scratchDir(t), model: modeltest.Start(t, steps...)}
	// Where a user's own npm prefix would be, ahead of the shared install.
	path := strings.Join([]string{h.path(".npm-global/bin"), filepath.Join(toolsDir, "bin"), "/usr/bin", "/bin"}, ":")
	h.env = []string{"HOME=" + h.dir, "PATH=" + path, "LANG=C.UTF-8", "SHELL=/bin/bash", "npm_config_offline=true"}
	// Codex runs commands in a login shell, for which /etc/profile resets PATH.
	h.write(".profile", "export PATH='"+path+"'\n")
	h.configureAgents()
	return h
}

// in returns the same home for use in a subtest.
func (h *home) in(t *testing.T) *home {
	sub := *h
	sub.t = t
	return &sub
}

// scratchRoot is outside /tmp, where Codex's sandbox would allow writes that a real home refuses.
var scratchRoot = "/var/tmp"

// scratchDir makes a folder that is removed when the test ends.
func scratchDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratchRoot, "home")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func (h *home) configureAgents() {
	key, base := madeUpSecret(), h.model.URL+"/v1"
	h.env = append(h.env,
		"ANTHROPIC_BASE_URL="+h.model.URL, "ANTHROPIC_API_KEY="+key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"SCRIPTED_API_KEY="+key, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "PI_OFFLINE=1")

	h.write(".codex/config.toml", fmt.Sprintf(`model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = %q
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`, base))

	h.write(".config/opencode/opencode.json", fmt.Sprintf(`{
  "model": "scripted/model",
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": %q, "apiKey": %q},
    "models": {"model": {"cost": {"input": 2, "output": 10}, "limit": {"context": 200000, "output": 8192}}}
  }}
}`, base, key))

	h.write(".pi/agent/settings.json", `{"defaultProvider": "scripted", "defaultModel": "model"}`)
	h.write(".pi/agent/models.json", fmt.Sprintf(`{"providers": {"scripted": {
  "api": "openai-completions", "baseUrl": %q, "apiKey": %q,
  "models": [{"id": "model", "cost": {"input": 2, "output": 10, "cacheRead": 0, "cacheWrite": 0}}]
}}}`, base, key))
}

func madeUpSecret() string { return "made-up-" + rand.Text() }

// path resolves a slash-separated name inside the home.
func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

// write saves an owner-only file, making its folders.
func (h *home) write(name, content string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	must(h.t, os.WriteFile(h.path(name), []byte(content), 0o600))
}

func (h *home) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.path(name))
	must(h.t, err)
	return string(data)
}

// command prepares a program to run in the home. It is found on the home's
// PATH, and killed when ctx ends.
func (h *home) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", slices.Concat(h.enter, []string{program}, args)...)
	cmd.Dir = h.dir
	cmd.Env = append([]string{"PWD=" + h.dir}, h.env...)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// A result is how a command ended.
type result struct {
	t              *testing.T
	command        string
	exit           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("%s: exit %d\nstdout:\n%s\nstderr:\n%s", r.command, r.exit, r.stdout, r.stderr)
}

// run runs a program to its end, whatever its exit code.
func (h *home) run(stdin, program string, args ...string) result {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), commandLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := h.command(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	r := result{
		t: h.t, command: filepath.Base(program) + " " + strings.Join(args, " "),
		exit: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String(),
	}
	if r.exit < 0 {
		h.t.Fatalf("%v: %s", err, r)
	}
	return r
}

// ok ends the test unless the command exited 0.
func (r result) ok() result {
	r.t.Helper()
	if r.exit != 0 {
		r.t.Fatal(r)
	}
	return r
}

// decode reads stdout as JSON into v.
func (r result) decode(v any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), v); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
