//go:build crash && linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// updateSteps picks the points at which an update records a step or its incident, swaps a file, or has a program
// run, which takes in staging and each part of the trial.
func updateSteps(p point) bool {
	if p.keeper {
		return p.moment == "after start"
	}
	return strings.HasSuffix(p.subject, "updates.json") || strings.HasPrefix(p.subject, "queue/") ||
		strings.HasPrefix(p.subject, ".openclaw/state/") || strings.HasPrefix(p.subject, ".npm-global/")
}

// Invariants 1, 4 and 9: the next run ends it on a version that serves, with the data, and at most one incident.
func TestCrashDuringAnUpdate(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		crashes bool
		flags   []string
	}{"good, direct": {false, []string{"--direct"}}, "bad": {true, []string{"--updater"}}} {
		t.Run(name, func(t *testing.T) {
			crashMatrix(t, func(t *testing.T) scenario {
				w := e2etest.NewUpdatable(t, fake.Release{Version: migrating, Migrates: true, Crashes: tc.crashes})
				s := scenario{world: w, run: append([]string{"update", "--yes"}, tc.flags...), next: []string{"once"}, only: updateSteps}
				s.mayFail = "fenced until a reboot" // only if the keeper was killed, which the matrix checks
				if tc.crashes {
					s.exit = 1
				}
				s.check = func(cut crash) {
					version := fake.Installed
					if !tc.crashes && (cut == crash{} || e2etest.Read(w.Fake("gateway")) == migrating) {
						version = migrating
					}
					w.WantServing(version, "before")
					var status statusResult
					if w.Decode(&status, "status"); status.LastUpdate != nil && !update.State(status.LastUpdate.Outcome).IsOver() {
						t.Errorf("the update is still %s", status.LastUpdate.Outcome)
					}
					if left, _ := filepath.Glob(w.Own("installations/*/trial")); len(left) > 0 || e2etest.Exists(w.Pkg("../.clawtriage-stage")) {
						t.Errorf("the trial has left its copy or its package: %q", left)
					}
					all := status.Incidents
					if len(all) > 1 || (len(all) == 1 && all[0].State == incident.Queued) {
						t.Errorf("incidents: %+v", all)
					}
				}
				return s
			})
		})
	}
}
