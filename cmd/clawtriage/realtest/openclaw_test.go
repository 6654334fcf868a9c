//go:build real

package realtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

const (
	stateDir   = ".openclaw"
	configFile = stateDir + "/openclaw.json"
	stateDB    = stateDir + "/state/openclaw.sqlite"
	packageDir = ".npm-global/lib/node_modules/openclaw" // of privateOpenClaw

	// doctorFix repairs what brokenConfig breaks.
	doctorFix = "openclaw doctor --fix --non-interactive"
)

func (h *home) openclaw(args ...string) result {
	h.t.Helper()
	return h.run("", "openclaw", args...)
}

// healthyConfig saves a config in which Doctor finds no error. Each of extra is
// a further top-level JSON5 member.
func (h *home) healthyConfig(extra ...string) { h.writeConfig("loopback", extra) }

// brokenConfig saves a config with two errors: a retired value and an unknown key.
func (h *home) brokenConfig(extra ...string) {
	h.writeConfig("localhost", append([]string{"retiredOption: true"}, extra...))
}

func (h *home) writeConfig(bind string, extra []string) {
	h.write(configFile, fmt.Sprintf(`{
  gateway: {mode: "local", bind: %q, auth: {mode: "token", token: %q}},
  update: {checkOnStart: false},
  discovery: {mdns: {mode: "off"}},
  %s
}
`, bind, madeUpSecret(), strings.Join(extra, ",\n  ")))
}

// failUpdate leaves a file from testdata where OpenClaw's updater leaves its
// failure artifacts.
func (h *home) failUpdate(capture string) {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", capture))
	must(h.t, err)
	h.write(stateDir+"/logs/support/openclaw-update-failure-"+uuid.NewString()+".json", string(data))
}

// lintErrors asks the real Doctor for its errors, and returns their messages.
func (h *home) lintErrors() []string {
	h.t.Helper()
	var report struct {
		OK       bool
		Findings []struct{ Message string }
	}
	r := h.openclaw("doctor", "--lint", "--json", "--severity-min", "error")
	r.decode(&report)
	if !report.OK && len(report.Findings) == 0 {
		h.t.Fatalf("Doctor could not run: %s", r)
	}
	var messages []string
	for _, finding := range report.Findings {
		messages = append(messages, finding.Message)
	}
	return messages
}

// privateOpenClaw gives the home its own copy of the OpenClaw package, which
// the test may break, and returns its root. The copy is about 650 MB: hard
// links would let a write reach the shared install.
func (h *home) privateOpenClaw() string { return h.copyOpenClaw(toolsDir) }

// copyOpenClaw is privateOpenClaw for the release under another npm prefix.
func (h *home) copyOpenClaw(prefix string) string {
	h.t.Helper()
	root, bin := h.path(packageDir), h.path(".npm-global/bin")
	must(h.t, os.MkdirAll(filepath.Dir(root), 0o700))
	must(h.t, os.MkdirAll(bin, 0o700))
	h.run("", "cp", "-a", "--reflink=auto", filepath.Join(prefix, "lib/node_modules/openclaw"), root).ok()
	must(h.t, os.Symlink("../lib/node_modules/openclaw/openclaw.mjs", filepath.Join(bin, "openclaw")))
	return root
}
