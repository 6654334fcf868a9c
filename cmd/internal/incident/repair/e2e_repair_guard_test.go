//go:build unix

package repair_test

import (
	"path/filepath"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestGrantedRepairIsGuarded(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Tools: []string{"echo > inside", "echo > ../outside", "echo > forbidden"}})
			w.Configure(map[string]any{"deniedBashPatterns": []string{"forbidden"}})
			w.Run("once", "--repair", "--grant", "--agent", name)
			inc := w.Want(incident.Unrepaired, 1, "denied a tool", "echo > ../outside")
			if !e2etest.Exists(w.State("inside")) || e2etest.Exists(w.Home("outside")) || e2etest.Exists(w.State("forbidden")) {
				t.Error("only the first command should have run")
			}
			logs := e2etest.Must(filepath.Glob(w.Home(".clawtriage", "*", string(inc.ID), "audit.jsonl")))
			if len(logs) != 1 || len(e2etest.Must(guard.ReadAudit(logs[0]))) != 3 {
				t.Errorf("want one audit log of three decisions, got %q", logs)
			}
		})
	}
}
