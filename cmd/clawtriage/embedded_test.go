//go:build unix

package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// route makes model the installation's default.
func (w *world) route(model *modeltest.Server) {
	w.addToConfig(fmt.Sprintf("  agents: {defaults: {model: 'p/m'}}, models: {providers: {p: {api: 'anthropic-messages', baseUrl: %q, apiKey: %q}}},\n",
		model.URL, rand.Text()))
}

func TestEmbeddedAgentRunsATask(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"guarded": "", "scope": "near/file near/shell", "unsafe": "far/file far/shell near/file near/shell"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			outside := w.temp()
			put := func(path string) modeltest.Step {
				return modeltest.Step{Tool: "write", Input: must(json.Marshal(map[string]string{"path": path, "content": "x"}))}
			}
			var steps []modeltest.Step
			for _, dir := range []string{"near", "far"} {
				must(0, os.Mkdir(filepath.Join(outside, dir), 0o700))
				steps = append(steps, put(filepath.Join(outside, dir, "file")), modeltest.Step{Shell: `echo x > "$TMPDIR/` + dir + `/shell"`})
			}
			model := modeltest.Start(t, append(steps, modeltest.Step{Text: finish.Say}, modeltest.Step{Shell: `echo > "$OPENCLAW_STATE_DIR/../result"`}, modeltest.Step{Text: finish.Say})...)
			w.route(model)
			flags := map[string][]string{"scope": {"--scope", filepath.Join(outside, "near")}, "unsafe": {"--unsafe"}}[name]
			w.run(append([]string{"auto", "-a", "embedded", "make the result", "--verify", "[ -e result ]"}, flags...)...)
			w.wantTask(task.Done, 2, "verified")
			w.wantLaunches(0)
			written := strings.Join(must(filepath.Glob(filepath.Join(outside, "*ar", "*"))), " ")
			if got := strings.ReplaceAll(written, outside+"/", ""); got != want {
				t.Errorf("outside its folder it wrote %q, want %q", got, want)
			}
			requests := model.Requests()
			wantText(t, string(requests[len(requests)-1].Body), "far/shell", "exit status 1") // the first turn, and why it did not count
		})
	}
}

func TestRepairPrefersEmbeddedAgent(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags              []string
		config             map[string]any
		requests, launches int
		refusal            string
	}{
		"granted":         {flags: []string{"--grant"}, requests: 3},
		"not granted":     {launches: 1},
		"another named":   {flags: []string{"--grant"}, config: map[string]any{"repair.agent": "codex"}, launches: 1},
		"named, no grant": {flags: []string{"--agent", "embedded"}, refusal: "needs --grant"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Fix: true})
			edit := must(json.Marshal(map[string]string{"path": w.config(), "old": badKey, "new": ""}))
			model := modeltest.Start(t, modeltest.Step{Shell: `echo checked > "$OPENCLAW_STATE_DIR/note"`},
				modeltest.Step{Tool: "edit", Input: edit}, modeltest.Step{Text: "Removed the key."})
			w.configure(tc.config)
			w.route(model)
			w.run(append([]string{"once", "--repair"}, tc.flags...)...)
			if tc.refusal != "" {
				w.want(incident.Unrepaired, 1, tc.refusal) // Doctor was tried first
			} else {
				w.want(incident.Repaired, 1)
			}
			w.wantLaunches(tc.launches)
			if got := len(model.Requests()); got != tc.requests {
				t.Errorf("the model got %d requests, want %d", got, tc.requests)
			}
			if tc.requests > 0 {
				wantText(t, read(filepath.Join(filepath.Dir(w.config()), "note")), "checked")
			}
		})
	}
}
