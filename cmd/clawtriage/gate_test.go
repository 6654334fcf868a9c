//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// Invariant 6: each gate alone turns a repair that would run into a handoff that says why.
func TestGatesOnAttempts(t *testing.T) {
	t.Parallel()
	type scene struct {
		*world
		failure openclaw.Failure
		when    time.Time
	}
	code := func(reason string) func(*scene) { return func(s *scene) { s.failure.Result.Reason = reason } }
	variable := func(name, value string) func(*scene) { return func(s *scene) { s.env = s.env.With(name, value) } }
	noRemedies := map[string]any{"repair.remedies": false}
	for reason, arrange := range map[string]func(*scene){
		"healthy on":                func(s *scene) { s.dropFromConfig(badKey) },
		"no check is known to fail": func(s *scene) { write(s.fake("lint-cannot-run"), "") },
		"openclaw was not found":    func(s *scene) { s.uninstall("openclaw") },
		"Node was not found":        func(s *scene) { s.uninstall("node") },
		"over 24 hours old":         func(s *scene) { s.when = s.when.Add(-25 * time.Hour) },
		"only a person":             func(s *scene) { s.failure = s.captured("node-unsupported") },
		"rolled back": func(s *scene) {
			s.failure.Result.Recovery = &openclaw.Recovery{ServiceRestartSafe: new(true), PackageRollbackVerified: new(true), Service: "healthy"}
		},
		"cancelled":             code("cancelled"),
		"grounds of ownership":  code("managed-service-preflight"),
		"the state's schema":    code("state-migrated-no-rollback"),
		"consent":               code("downgrade-confirmation-required"),
		"holds the lock":        func(s *scene) { s.failure.Error = "GatewayLockError: gateway already running" },
		"external supervisor":   variable("OPENCLAW_SUPERVISOR_MODE", "external"),
		"OPENCLAW_SHELL is set": variable("OPENCLAW_SHELL", "exec"),
		claims.MarkerEnv:        variable(claims.MarkerEnv, "outer"),
		"cannot verify": func(s *scene) {
			openclawtest.WriteLease(s.t, s.temp(), openclawtest.Lease{Root: s.pkg(), Holder: openclawtest.Process{Host: "elsewhere", PID: 7}})
		},
		"no coding agent":            func(s *scene) { s.configure(noRemedies); s.uninstall("claude", "codex") },
		"does not offer --safe-mode": func(s *scene) { s.configure(noRemedies); write(s.fake("help"), "--print") },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := &scene{world: newWorld(t), when: time.Now()}
			s.addToConfig(badKey)
			s.failure = s.captured("invalid-config")
			arrange(s)
			s.failAt(s.failure, s.when)
			s.run("once", "--repair")
			s.want(incident.HandedOff, 0, reason)
			s.quiet("once", "--repair")
			s.wantChanges()
			s.wantLaunches(0)
		})
	}
}

// Invariant 6: nothing is changed or spent without --repair, and a later run with it takes the incident up.
func TestNothingRunsUnasked(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	w.run("once")
	w.want(incident.HandedOff, 0, "--repair")
	w.quiet("once")
	w.wantChanges()
	w.wantLaunches(0)
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
}

// Invariant 6: an installation gets three attempts in 24 hours.
func TestFourthAttemptIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(map[string]any{"repair.remedies": false})
	w.addToConfig(badKey)
	for range 4 {
		w.fail(w.captured("invalid-config"))
		w.run("once", "--repair")
	}
	w.want(incident.HandedOff, 0, "3 attempts in 24 hours")
	w.wantLaunches(3)
}

// Invariant 3: without a durable claim nothing launches, yet the failure is diagnosed.
func TestDamagedClaimStoreLaunchesNothing(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	write(w.home(".clawtriage/claims.db"), "not a database")
	wantText(t, w.start("once", "--repair").wait(1), "damaged", "invalid-config")
	w.want(incident.Queued, 0)
	w.wantChanges()
	w.wantLaunches(0)
}

// liveUpdater records this process as OpenClaw's updater. The function it returns ends that.
type liveUpdater func(w *world, self openclawtest.Process) (finish func())

func byLease(w *world, self openclawtest.Process) func() {
	openclawtest.WriteLease(w.t, w.temp(), openclawtest.Lease{Root: w.pkg(), Holder: self})
	return func() { must(0, os.RemoveAll(w.temp())); must(0, os.Mkdir(w.temp(), 0o700)) }
}

func byLedger(w *world, self openclawtest.Process) func() {
	openclawtest.WriteRun(w.t, w.state(), openclawtest.Run{ID: "live", Status: "running", Driver: self})
	return func() {
		openclawtest.WriteRun(w.t, w.state(), openclawtest.Run{ID: "live", Status: "skipped", Reason: "dry-run"})
	}
}

// Invariant 1: a live updater is waited for, which is said once.
func TestWaitsForALiveUpdater(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]liveUpdater{"lease": byLease, "ledger": byLedger} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, self := brokenWorld(t, turn{Fix: true}), must(boot.Self())
			finish := begin(w, openclawtest.Process{PID: self.PID, Start: self.Start})
			if out := w.run("once", "--repair"); strings.Count(out, "waiting") != 1 {
				t.Errorf("want the wait said once:\n%s", out)
			}
			w.quiet("once", "--repair")
			w.want(incident.Queued, 0, "OpenClaw's own update is running")
			w.wantChanges()
			finish()
			w.run("once", "--repair")
			w.want(incident.Repaired, 1)
		})
	}
}
