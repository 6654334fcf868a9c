//go:build unix

package triage_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestEmbeddedAgentRunsATask(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"guarded": "", "scope": "near/file near/shell", "unsafe": "far/file far/shell near/file near/shell"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			outside := w.Temp()
			put := func(path string) modeltest.Step {
				return modeltest.Step{Tool: "write", Input: e2etest.Must(json.Marshal(map[string]string{"path": path, "content": "x"}))}
			}
			var steps []modeltest.Step
			for _, dir := range []string{"near", "far"} {
				e2etest.Must(0, os.Mkdir(filepath.Join(outside, dir), 0o700))
				steps = append(steps, put(filepath.Join(outside, dir, "file")), modeltest.Step{Shell: `echo x > "$TMPDIR/` + dir + `/shell"`})
			}
			model := modeltest.Start(t, append(steps, modeltest.Step{Text: e2etest.Finish.Say}, modeltest.Step{Shell: `echo > "$OPENCLAW_STATE_DIR/../result"`}, modeltest.Step{Text: e2etest.Finish.Say})...)
			w.Route(model)
			flags := map[string][]string{"scope": {"--scope", filepath.Join(outside, "near")}, "unsafe": {"--unsafe"}}[name]
			w.Run(append([]string{"auto", "-a", "embedded", "make the result", "--verify", "[ -e result ]"}, flags...)...)
			w.WantTask(task.Done, 2, "verified")
			w.WantLaunches(0)
			written := strings.Join(e2etest.Must(filepath.Glob(filepath.Join(outside, "*ar", "*"))), " ")
			if got := strings.ReplaceAll(written, outside+"/", ""); got != want {
				t.Errorf("outside its folder it wrote %q, want %q", got, want)
			}
			requests := model.Requests()
			e2etest.WantText(t, string(requests[len(requests)-1].Body), "far/shell", "exit status 1") // the first turn, and why it did not count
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
			e2etest.SkipIfShort(t, "granted", "not granted")
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Fix: true})
			edit := e2etest.Must(json.Marshal(map[string]string{"path": w.Config(), "old": fake.BadKey, "new": ""}))
			model := modeltest.Start(t, modeltest.Step{Shell: `echo checked > "$OPENCLAW_STATE_DIR/note"`},
				modeltest.Step{Tool: "edit", Input: edit}, modeltest.Step{Text: "Removed the key."})
			w.Configure(tc.config)
			w.Route(model)
			w.Run(append([]string{"once", "--repair"}, tc.flags...)...)
			if tc.refusal != "" {
				w.Want(incident.Unrepaired, 1, tc.refusal) // Doctor was tried first
			} else {
				w.Want(incident.Repaired, 1)
			}
			w.WantLaunches(tc.launches)
			if got := len(model.Requests()); got != tc.requests {
				t.Errorf("the model got %d requests, want %d", got, tc.requests)
			}
			if tc.requests > 0 {
				e2etest.WantText(t, e2etest.Read(filepath.Join(filepath.Dir(w.Config()), "note")), "checked")
			}
		})
	}
}
