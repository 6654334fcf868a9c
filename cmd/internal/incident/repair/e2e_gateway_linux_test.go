package repair_test

import (
	"os"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const stop, start = "systemctl stop", "systemctl start"

// recordBoot records a start of the Gateway that ended an hour ago.
func recordBoot(w *e2etest.World, outcome string) {
	openclawtest.WriteBoot(w.T, w.State(), openclawtest.Boot{Outcome: outcome, Time: time.Now().Add(-time.Hour)})
}

// Invariant 6: the Gateway is restarted only through its service manager, and only if it is meant to run.
func TestGatewayRestart(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arrange func(*e2etest.World)
		flags   []string
		reason  string // why it is handed off; "" if it is restarted
	}{
		"crashed":             {arrange: func(w *e2etest.World) { w.Service("failed", "") }},
		"old version":         {arrange: func(w *e2etest.World) { w.Service("active", "2026.9.5") }},
		"--no-restart":        {func(w *e2etest.World) { w.Service("failed", "") }, []string{"--no-restart"}, "--no-restart forbids"},
		"no service":          {arrange: func(w *e2etest.World) { recordBoot(w, "startup_failed") }, reason: "no service manager"},
		"no bus":              {arrange: func(w *e2etest.World) { w.Service("", "") }, reason: "no service manager"},
		"stopped":             {arrange: func(w *e2etest.World) { w.Service("inactive", ""); recordBoot(w, "clean_stop") }, reason: "the Gateway is stopped"},
		"stopped after crash": {arrange: func(w *e2etest.World) { w.Service("inactive", "") }, reason: "stopped on purpose"},
	} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "crashed", "stopped")
			t.Parallel()
			w := e2etest.New(t)
			tc.arrange(w)
			w.Fail(w.Captured("source-unreachable"))
			w.Run(append([]string{"once", "--repair"}, tc.flags...)...)
			if w.WantLaunches(0); tc.reason == "" {
				w.Want(incident.Repaired, 1)
				w.WantChanges(stop, start)
			} else {
				w.Want(incident.HandedOff, 0, tc.reason)
				w.WantChanges()
			}
		})
	}
}

// Invariant 6: Doctor may not start a Gateway that was stopped on purpose.
func TestRemedyLeavesAStoppedGatewayAlone(t *testing.T) {
	t.Parallel()
	for _, lastBoot := range []string{"clean_stop", "startup_failed"} {
		t.Run(lastBoot, func(t *testing.T) {
			e2etest.SkipIfShort(t, "clean_stop")
			t.Parallel()
			w := e2etest.New(t)
			w.Service("inactive", "")
			recordBoot(w, lastBoot)
			w.AddToConfig(fake.StaleKey)
			w.Fail(w.Captured("invalid-config"))
			w.Run("once", "--repair")
			w.WantChanges("openclaw doctor --fix")
			if got := w.Changes()[0].Env.Get("OPENCLAW_SERVICE_REPAIR_POLICY"); got != "external" {
				t.Errorf("Doctor's service policy is %q", got)
			}
		})
	}
}

// Invariant 5: a reinstall is no repair until the Gateway runs it.
func TestARestartFollowsAReinstall(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Configure(map[string]any{"repair.reinstall": true})
	w.Service("active", "2026.9.5")
	e2etest.Must(0, os.Remove(w.Pkg(fake.GatewayChunk)))
	w.Fail(openclaw.Failure{Error: w.Replay("missing-chunk.txt")})
	w.Run("once", "--repair")
	w.WantChanges("npm install", stop, start)
	w.Want(incident.Repaired, 1)
}

// Invariant 5: a check that failed must pass; making it not apply is no repair.
func TestRemovingTheServiceIsNoRepair(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	w.Service("failed", "")
	p := w.Start("once", "--repair")
	w.Launch(1)
	e2etest.Must(0, os.Remove(w.Home(e2etest.UnitFile)))
	w.Release(1)
	p.Wait(0)
	w.Want(incident.Unrepaired, 1, "failing checks: gateway")
}

// Invariant 6: an explicit stop of the service cancels the repair, and the Gateway stays stopped.
func TestServiceStopCancelsTheRepair(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Children: true, Block: true})
	w.Service("active", fake.Installed)
	p := w.Start("once", "--repair")
	tree := w.Launch(1).Tree
	w.Service("inactive", "")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Outcome: "clean_stop"})
	p.Wait(0)
	id := w.Want(incident.Unrepaired, 1, "cancelled", "service was stopped").ID
	if w.WantClaim(claims.Released); !e2etest.Gone(tree...) {
		t.Error("a process of the tree survived")
	}

	w.DropFromConfig(fake.BadKey)
	w.Run("retry", string(id))
	w.Run("once", "--repair")
	w.Want(incident.HandedOff, 1, "the Gateway is stopped")
	w.WantChanges("openclaw doctor --fix")
}

// Invariant 4: an outage that leaves no record is one incident, and is repaired like any other.
func TestOutageWithNoRecord(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Configure(map[string]any{"checks.outageSec": 0.001})
	w.Service("failed", "")
	e2etest.WantText(t, w.Run("once"), "OpenClaw is down")
	w.Quiet("once")
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1, "restarted the Gateway")
	if all := w.Incidents(); len(all) != 1 {
		t.Errorf("incidents: %+v", all)
	}

	// No probe saw it ready between the repair and the next outage.
	w.Service("failed", "")
	e2etest.WantText(t, w.Run("once"), "OpenClaw is down")
}

func TestGatewayIsRestartedAfterAnAgentThatCouldNot(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Service("failed", "")
	w.Run("once", "--repair")
	w.WantChanges(stop, "openclaw doctor --fix", stop, start, stop, start) // the service is not left stopped for the agent
	w.Want(incident.Repaired, 1)
}
