//go:build real

package realtest

import (
	"archive/zip"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/modeltest"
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
	h.wantInZip(files, "gateway-status.json", `"bindMode": "loopback"`)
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

var speedRounds = flag.Int("speed", 0, "rounds for TestTriageSpeed")

// TestTriageSpeed is a benchmark: .ci/real -test.run TriageSpeed -speed 5
//
// It runs the three commands in turn, after one run that warms the caches, and
// gives the median of each round's ratios. CPU time leaves out the Gateway's own.
func TestTriageSpeed(t *testing.T) {
	if *speedRounds == 0 {
		t.Skip("a benchmark: add -speed ROUNDS")
	}
	for _, gateway := range []string{"down", "up"} {
		t.Run(gateway, func(t *testing.T) {
			h := newHome(t)
			if h.gatewayConfig(); gateway == "up" {
				h.startGateway()
			}
			h.openclaw("triage", "--json").ok()
			var wallLint, cpuLint, wallTriage, cpuTriage []float64
			for range *speedRounds {
				ours := spent(t, func() { h.triageJSON() })
				lint := spent(t, func() { h.openclaw("doctor", "--lint", "--json").decode(new(any)) })
				theirs := spent(t, func() { h.openclaw("triage", "--json").ok() })
				t.Logf("{wall CPU} seconds: ours %.1f, lint %.1f, OpenClaw's triage %.1f", ours, lint, theirs)
				wallLint, cpuLint = append(wallLint, ours.wall/lint.wall), append(cpuLint, ours.cpu/lint.cpu)
				wallTriage, cpuTriage = append(wallTriage, ours.wall/theirs.wall), append(cpuTriage, ours.cpu/theirs.cpu)
			}
			t.Logf("against lint: %.2f wall, %.2f CPU", median(wallLint), median(cpuLint))
			t.Logf("against OpenClaw's triage: %.2f wall, %.2f CPU", median(wallTriage), median(cpuTriage))
		})
	}
}

type seconds struct{ wall, cpu float64 }

// spent measures the processes that run starts and waits for.
func spent(t *testing.T, run func()) seconds {
	t.Helper()
	cpu := func() time.Duration {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began, before := time.Now(), cpu()
	run()
	return seconds{time.Since(began).Seconds(), (cpu() - before).Seconds()}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
