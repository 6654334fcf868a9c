//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestGrantedRepairIsGuarded(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Tools: []string{"echo > inside", "echo > ../outside", "echo > forbidden"}})
			w.configure(map[string]any{"deniedBashPatterns": []string{"forbidden"}})
			w.run("once", "--repair", "--grant", "--agent", name)
			inc := w.want(incident.Unrepaired, 1, "denied a tool", "echo > ../outside")
			if !exists(w.state("inside")) || exists(w.home("outside")) || exists(w.state("forbidden")) {
				t.Error("only the first command should have run")
			}
			logs := must(filepath.Glob(w.home(".clawtriage", "*", string(inc.ID), "audit.jsonl")))
			if len(logs) != 1 || len(must(guard.ReadAudit(logs[0]))) != 3 {
				t.Errorf("want one audit log of three decisions, got %q", logs)
			}
		})
	}
}
