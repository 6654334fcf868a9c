//go:build unix

package repair_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// Invariant 6: each gate alone turns a repair that would run into a handoff that says why.
func TestGatesOnAttempts(t *testing.T) {
	t.Parallel()
	type scene struct {
		*e2etest.World
		failure openclaw.Failure
		when    time.Time
	}
	code := func(reason string) func(*scene) { return func(s *scene) { s.failure.Result.Reason = reason } }
	variable := func(name, value string) func(*scene) { return func(s *scene) { s.Env = s.Env.With(name, value) } }
	noRemedies := map[string]any{"repair.remedies": false}
	for reason, arrange := range map[string]func(*scene){
		"healthy on":                func(s *scene) { s.DropFromConfig(fake.BadKey) },
		"no check is known to fail": func(s *scene) { e2etest.Write(s.Fake("lint-cannot-run"), "") },
		"openclaw was not found":    func(s *scene) { s.Uninstall("openclaw") },
		"Node was not found":        func(s *scene) { s.Uninstall("node") },
		"over 24 hours old":         func(s *scene) { s.when = s.when.Add(-25 * time.Hour) },
		"only a person":             func(s *scene) { s.failure = s.Captured("node-unsupported") },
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
			openclawtest.WriteLease(s.T, s.Temp(), openclawtest.Lease{Root: s.Pkg(), Holder: openclawtest.Process{Host: "elsewhere", PID: 7}})
		},
		"no coding agent":            func(s *scene) { s.Configure(noRemedies); s.Uninstall("claude", "codex") },
		"does not offer --safe-mode": func(s *scene) { s.Configure(noRemedies); e2etest.Write(s.Fake("help"), "--print") },
	} {
		t.Run(reason, func(t *testing.T) {
			e2etest.SkipIfShort(t, "only a person", "no coding agent", "CLAWTRIAGE_CLAIM", "over 24 hours old")
			t.Parallel()
			s := &scene{World: e2etest.New(t), when: time.Now()}
			s.AddToConfig(fake.BadKey)
			s.failure = s.Captured("invalid-config")
			arrange(s)
			s.FailAt(s.failure, s.when)
			s.Run("once", "--repair")
			s.Want(incident.HandedOff, 0, reason)
			s.Quiet("once", "--repair")
			s.WantChanges()
			s.WantLaunches(0)
		})
	}
}

// Invariant 6: nothing is changed or spent without --repair, and a later run with it takes the incident up.
func TestNothingRunsUnasked(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	w.Want(incident.HandedOff, 0, "clawtriage repair")
	w.Quiet("once")
	w.WantChanges()
	w.WantLaunches(0)
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
}

// Invariant 6: an installation gets three attempts in 24 hours.
func TestFourthAttemptIsRefused(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Configure(map[string]any{"repair.remedies": false})
	w.AddToConfig(fake.BadKey)
	for range 4 {
		w.Fail(w.Captured("invalid-config"))
		w.Run("once", "--repair")
	}
	w.Want(incident.HandedOff, 0, "3 attempts in 24 hours")
	w.WantLaunches(3)
}

// Invariant 3: without a durable claim nothing launches, yet the failure is diagnosed.
func TestDamagedClaimStoreLaunchesNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	e2etest.Write(w.Home(".clawtriage/claims.db"), "not a database")
	e2etest.WantText(t, w.Start("once", "--repair").Wait(1), "damaged", "invalid-config")
	w.Want(incident.Queued, 0)
	w.WantChanges()
	w.WantLaunches(0)
}

// liveUpdater records this process as OpenClaw's updater. The function it returns ends that.
type liveUpdater func(w *e2etest.World, self openclawtest.Process) (finish func())

func byLease(w *e2etest.World, self openclawtest.Process) func() {
	openclawtest.WriteLease(w.T, w.Temp(), openclawtest.Lease{Root: w.Pkg(), Holder: self})
	return func() { e2etest.Must(0, os.RemoveAll(w.Temp())); e2etest.Must(0, os.Mkdir(w.Temp(), 0o700)) }
}

// Invariant 1: a live updater is waited for, which is said once.
func TestWaitsForALiveUpdater(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]liveUpdater{"lease": byLease, "ledger": e2etest.ByLedger} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, self := e2etest.NewBroken(t, fake.Turn{Fix: true}), e2etest.Must(boot.Self())
			finish := begin(w, openclawtest.Process{PID: self.PID, Start: self.Start})
			if out := w.Run("once", "--repair"); strings.Count(out, "waiting") != 1 {
				t.Errorf("want the wait said once:\n%s", out)
			}
			w.Quiet("once", "--repair")
			w.Want(incident.Queued, 0, "OpenClaw's own update is running")
			w.WantChanges()
			finish()
			w.Run("once", "--repair")
			w.Want(incident.Repaired, 1)
		})
	}
}
