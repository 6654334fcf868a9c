//go:build unix

package triage_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

func edit(path, old, updated string) modeltest.Step {
	input := e2etest.Must(json.Marshal(map[string]string{"path": path, "old": old, "new": updated}))
	return modeltest.Step{Tool: "edit", Input: input}
}

// Invariant 5: going back to the version before the update is a repair, and going further is not.
func TestRunKeepsTheVersionFloor(t *testing.T) {
	t.Parallel()
	for version, exit := range map[string]int{"2026.9.4": 0, "2026.9.1": 1} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			w.AddToConfig(fake.BadKey)
			failure := w.Captured("invalid-config")
			failure.Result.Before.Version = "2026.9.4"
			w.Fail(failure)
			w.Route(modeltest.Start(t, edit(w.Config(), fake.BadKey, ""),
				edit(w.Pkg("package.json"), fake.Installed, version), modeltest.Step{Text: "Done."}))
			out := w.StartOnTerminal("triage", "--run").Wait(exit)
			if exit == 0 {
				e2etest.WantText(t, out, "After: healthy on "+version)
			} else {
				e2etest.WantText(t, out, "expected 2026.9.4 or later")
			}
			w.WantClaim(claims.Released)
		})
	}
}

// Invariant 3: without a claim no agent starts, and the files are saved all the same.
func TestTriageLaunchesNothingWithoutTheClaimStore(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ args, files []string }{
		"embedded": {[]string{"triage", "--run"}, []string{"clawtriage-prompt-*.md", "clawtriage-diagnostics-*.zip"}},
		"attended": {[]string{"triage"}, []string{"clawtriage-prompt-*.md"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, model := e2etest.NewBroken(t), modeltest.Start(t, modeltest.Step{Text: "Done."})
			w.Route(model)
			e2etest.Write(w.Own("claims.db"), "not a database")
			e2etest.WantText(t, w.StartOnTerminal(tc.args...).Wait(1), "no agent was started", "damaged")
			w.WantLaunches(0)
			if n := len(model.Requests()); n != 0 {
				t.Errorf("the model got %d requests", n)
			}
			for _, pattern := range tc.files {
				if found := e2etest.Must(filepath.Glob(w.State("logs/support", pattern))); len(found) != 1 {
					t.Errorf("%s: found %q", pattern, found)
				}
			}
		})
	}
}
