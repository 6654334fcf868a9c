//go:build real

package realtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withoutAgents leaves only Node, npm and openclaw of the shared install on PATH.
func (h *home) withoutAgents() {
	h.t.Helper()
	must(h.t, os.MkdirAll(h.path("bin"), 0o700))
	for _, name := range []string{"node", "npm", "openclaw"} {
		must(h.t, os.Symlink(filepath.Join(toolsDir, "bin", name), h.path("bin/"+name)))
	}
	h.env = append(h.env, "PATH="+h.path(".npm-global/bin")+":"+h.path("bin")+":/usr/bin:/bin")
}

// deleteChunk removes a script that every command but --version loads.
func (h *home) deleteChunk(root string) string {
	h.t.Helper()
	entry, err := os.ReadFile(filepath.Join(root, "dist/cli/run-main.js"))
	must(h.t, err)
	_, imported, found := strings.Cut(string(entry), `from "../`)
	if !found {
		h.t.Fatal("the CLI imports no chunk")
	}
	name, _, _ := strings.Cut(imported, `"`)
	chunk := filepath.Join(root, "dist", name)
	must(h.t, os.Remove(chunk))
	return chunk
}

func (h *home) wantOneIncident(state, cause string) incident {
	h.t.Helper()
	got := h.incidents()
	if len(got) != 1 || got[0].State != state || got[0].Cause != cause {
		h.t.Fatalf("incidents = %+v, want one %s, %s", got, cause, state)
	}
	return got[0]
}

func TestRemedyMendsConfigWithoutAnAgent(t *testing.T) {
	h := newHome(t)
	h.withoutAgents()
	h.brokenConfig()
	h.failUpdate("invalid-config.json")
	t.Log(h.clawtriage("once", "--repair").ok())

	got := h.wantOneIncident("repaired", "invalid-config")
	if errs := h.lintErrors(); len(errs) > 0 {
		t.Errorf("Doctor still finds errors: %q", errs)
	}
	shown := h.clawtriage("show", got.ID).ok()
	t.Log(shown)
	if !strings.Contains(shown.stdout, "retiredOption") || strings.Contains(shown.stdout, "made-up-") {
		t.Error("the report must show the config diff, without the token")
	}
}

func TestReinstallMendsDeletedChunk(t *testing.T) {
	h := newHome(t)
	h.withoutAgents()
	h.healthyConfig()
	root := h.privateOpenClaw()
	h.serveRegistry()
	h.configure("{repair: {reinstall: true}}")
	if r := h.clawtriage("once", "--repair").ok(); r.stdout+r.stderr != "" {
		t.Fatalf("a healthy installation made news: %s", r)
	}

	chunk := h.deleteChunk(root)
	t.Log(h.clawtriage("once", "--repair").ok())
	h.wantOneIncident("repaired", "missing-module")
	if _, err := os.Stat(chunk); err != nil {
		t.Error(err)
	}
}
