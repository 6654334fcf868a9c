//go:build real

package realtest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// These tests leave clawtriage out. When they fail, the fault is in the harness
// or in a newly pinned version, and the other results mean little.

func TestHarnessDrivesEachAgent(t *testing.T) {
	for _, argv := range [][]string{
		{"claude", "-p", "--permission-mode", "dontAsk", "--allowedTools", "Bash(openclaw *)"},
		{"codex", "exec", "--skip-git-repo-check", "-"},
		{"opencode", "run"},
		{"pi", "--print"},
	} {
		t.Run(argv[0], func(t *testing.T) {
			const reply = "That is the version."
			h := newHome(t, modeltest.Step{Shell: "openclaw --version"}, modeltest.Step{Text: reply})
			r := h.run("Which version is installed?", argv[0], argv[1:]...).ok()
			if !strings.Contains(r.stdout, reply) {
				t.Fatalf("the reply was not printed: %s", r)
			}
			requests := h.model.Requests()
			if !bytes.Contains(requests[len(requests)-1].Body, []byte("OpenClaw 20")) {
				t.Errorf("the command's output never reached the model: %s", r)
			}
		})
	}
}

func TestHarnessConfigs(t *testing.T) {
	h := newHome(t)
	h.brokenConfig()
	if errs := h.lintErrors(); len(errs) != 2 {
		t.Errorf("errors in the broken config = %q, want two", errs)
	}
	h.healthyConfig()
	if errs := h.lintErrors(); len(errs) > 0 {
		t.Errorf("errors in the healthy config = %q, want none", errs)
	}
}

func TestHarnessPrivateOpenClaw(t *testing.T) {
	h := newHome(t)
	root := h.privateOpenClaw()
	h.openclaw("--version").ok()

	must(t, os.WriteFile(filepath.Join(root, "openclaw.mjs"), []byte("#!/bin/sh\nexit 9\n"), 0o700))
	if r := h.openclaw("--version"); r.exit != 9 {
		t.Errorf("the home does not run its broken copy: %s", r)
	}
	newHome(t).openclaw("--version").ok()
}
