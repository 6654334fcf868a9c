//go:build real

package realtest

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

type triageAnswer struct {
	PromptPath        string         `json:"promptPath"`
	BundlePath        string         `json:"bundlePath"`
	BundleError       string         `json:"bundleError"`
	Findings          map[string]int `json:"findings"`
	DetectedAgents    []string       `json:"detectedAgents"`
	SuggestedCommands []string       `json:"suggestedCommands"`
	Diagnosis         struct {
		Cause string `json:"cause"`
	} `json:"diagnosis"`
}

// triageJSON runs triage --json, checks what every answer holds, and returns it with the zip's files.
func (h *home) triageJSON() (triageAnswer, map[string]string) {
	h.t.Helper()
	var a triageAnswer
	r := h.clawtriage("triage", "--json").ok()
	r.decode(&a)
	if a.BundleError != "" || len(a.SuggestedCommands) == 0 || len(a.Findings) != 3 {
		h.t.Fatalf("the answer is incomplete: %s", r)
	}
	prompt, err := os.ReadFile(a.PromptPath)
	must(h.t, err)
	if !strings.Contains(string(prompt), filepath.Base(a.BundlePath)) {
		h.t.Errorf("the prompt does not name the zip:\n%s", prompt)
	}

	archive, err := zip.OpenReader(a.BundlePath)
	must(h.t, err)
	defer archive.Close()
	files := map[string]string{}
	for _, f := range archive.File {
		text, err := fs.ReadFile(archive, f.Name)
		must(h.t, err)
		files[f.Name] = string(text)
		if strings.Contains(files[f.Name], "made-up-") || strings.Contains(files[f.Name], h.dir) {
			h.t.Errorf("%s holds a secret or the home's path:\n%s", f.Name, text)
		}
	}
	h.wantInZip(files, "config.json", `"bind": "loopback"`)
	return a, files
}

func (h *home) wantInZip(files map[string]string, name, text string) {
	h.t.Helper()
	if !strings.Contains(files[name], text) {
		h.t.Errorf("%s lacks %q:\n%s\nmanifest: %s", name, text, files[name], files["manifest.json"])
	}
}

func TestTriageHealthy(t *testing.T) {
	h := newHome(t)
	h.healthyConfig()
	a, files := h.triageJSON()
	if a.Diagnosis.Cause != "" || a.Findings["error"] != 0 || !slices.Contains(a.DetectedAgents, "claude") {
		t.Errorf("answer = %+v, want no cause, no error, and Claude", a)
	}
	h.wantInZip(files, "doctor.json", "0 errors")
	h.wantInZip(files, "manifest.json", "not asked: no answer on port")
}

func TestTriageWithGateway(t *testing.T) {
	const question, reply = "Where did I hide the marzipan?", "The marzipan is in the piano."
	h := newHome(t, modeltest.Step{Text: reply})
	h.startGateway()
	if r := h.openclaw("agent", "--session-key", "agent:main:marzipan", "-m", question, "--json").ok(); !strings.Contains(r.stdout, reply) {
		t.Fatalf("the scripted model did not answer: %s", r)
	}

	a, files := h.triageJSON()
	if a.Diagnosis.Cause != "" || a.Findings["error"] != 0 {
		t.Errorf("answer = %+v, want no cause and no error\n%s", a, files["doctor.json"])
	}
	h.wantInZip(files, "gateway-status.json", `"status": "started"`)
	h.wantInZip(files, "doctor.json", "the Gateway answers")
	h.wantInZip(files, "gateway-health.json", `"memory-core"`)
	h.wantInZip(files, "logs.json", `"info"`)
	for name, text := range files {
		if strings.Contains(text, "marzipan") {
			t.Errorf("%s holds part of the chat:\n%s", name, text)
		}
	}
}

// onlyNode leaves OpenClaw's launcher and a link to node alone on PATH, and returns that link.
func (h *home) onlyNode(node string) string {
	h.t.Helper()
	must(h.t, os.MkdirAll(h.path("bin"), 0o700))
	must(h.t, os.Symlink(filepath.Join(toolsDir, "bin/openclaw"), h.path("bin/openclaw")))
	must(h.t, os.Symlink(node, h.path("bin/node")))
	h.env = append(h.env, "PATH="+h.path("bin"))
	return h.path("bin/node")
}

func TestTriageBroken(t *testing.T) {
	for _, tt := range []struct {
		name, cause, evidence string
		damage                func(*home)
	}{
		{"missing chunk", "missing-module", "Cannot find module", func(h *home) { h.deleteChunk(h.privateOpenClaw()) }},
		{"missing dependency", "missing-module", "json5", func(h *home) {
			dependency := filepath.Join(h.privateOpenClaw(), "node_modules/json5")
			must(h.t, os.Rename(dependency, h.path("json5")))
		}},
		{"old Node", "node-unsupported", "Node 20", func(h *home) { h.onlyNode(toolsDir + "-old-node/bin/node") }},
		{"Node removed", "node-unsupported", "node", func(h *home) {
			node := h.onlyNode(filepath.Join(toolsDir, "bin/node"))
			h.clawtriage("once").ok()
			must(h.t, os.Remove(node))
		}},
		{"no Node", "node-unsupported", "Node was not found", func(h *home) {
			must(h.t, os.Remove(h.onlyNode(filepath.Join(toolsDir, "bin/node"))))
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHome(t)
			h.healthyConfig()
			tt.damage(h)
			if r := h.openclaw("triage", "--json"); r.exit == 0 {
				t.Fatalf("OpenClaw's own triage still works: %s", r)
			}
			a, files := h.triageJSON()
			if a.Diagnosis.Cause != tt.cause {
				t.Errorf("cause = %q, want %q\n%s", a.Diagnosis.Cause, tt.cause, files["doctor.json"])
			}
			h.wantInZip(files, "diagnosis.json", tt.cause)
			h.wantInZip(files, "doctor.json", tt.evidence)
		})
	}
}
