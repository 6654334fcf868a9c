package main

import (
	"os"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const unitFile = ".config/systemd/user/openclaw-gateway.service"

// service gives the Gateway a systemd unit in a state, and has it serve a version; "" is down.
func (w *world) service(state, serving string) {
	write(w.home(unitFile), "[Service]\nExecStart="+w.bin("node")+" "+w.pkg("openclaw.mjs")+" gateway\n")
	write(w.fake("service"), state)
	write(w.fake("gateway"), serving)
}

// boot records a start of the Gateway that ended an hour ago.
func (w *world) boot(outcome string) {
	openclawtest.WriteBoot(w.t, w.state(), openclawtest.Boot{Outcome: outcome, Time: time.Now().Add(-time.Hour)})
}

// Invariant 6: the Gateway is restarted only through its service manager, and only if it is meant to run.
func TestGatewayRestart(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arrange func(*world)
		flags   []string
		reason  string // why it is handed off; "" if it is restarted
	}{
		"crashed":             {arrange: func(w *world) { w.service("failed", "") }},
		"old version":         {arrange: func(w *world) { w.service("active", "2026.9.5") }},
		"--no-restart":        {func(w *world) { w.service("failed", "") }, []string{"--no-restart"}, "--no-restart forbids"},
		"no service":          {arrange: func(w *world) { w.boot("startup_failed") }, reason: "no service manager"},
		"no bus":              {arrange: func(w *world) { w.service("", "") }, reason: "no service manager"},
		"stopped":             {arrange: func(w *world) { w.service("inactive", ""); w.boot("clean_stop") }, reason: "healthy on"},
		"stopped after crash": {arrange: func(w *world) { w.service("inactive", "") }, reason: "stopped on purpose"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			tc.arrange(w)
			w.fail(w.captured("source-unreachable"))
			w.run(append([]string{"once", "--repair"}, tc.flags...)...)
			if w.wantLaunches(0); tc.reason == "" {
				w.want(incident.Repaired, 1)
				w.wantChanges("openclaw gateway restart")
			} else {
				w.want(incident.HandedOff, 0, tc.reason)
				w.wantChanges()
			}
		})
	}
}

// Invariant 6: Doctor may not start a Gateway that was stopped on purpose.
func TestRemedyLeavesAStoppedGatewayAlone(t *testing.T) {
	t.Parallel()
	for _, lastBoot := range []string{"clean_stop", "startup_failed"} {
		t.Run(lastBoot, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.service("inactive", "")
			w.boot(lastBoot)
			w.addToConfig(staleKey)
			w.fail(w.captured("invalid-config"))
			w.run("once", "--repair")
			w.wantChanges("openclaw doctor --fix")
			if got := w.changes()[0].Env.Get("OPENCLAW_SERVICE_REPAIR_POLICY"); got != "external" {
				t.Errorf("Doctor's service policy is %q", got)
			}
		})
	}
}

// Invariant 5: a reinstall is no repair until the Gateway runs it, so a restart that failed is tried again.
func TestRestartIsRepeatedAfterAReinstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(map[string]any{"repair.reinstall": true})
	w.service("active", "2026.9.5")
	must(0, os.Remove(w.pkg(gatewayChunk)))
	w.fail(openclaw.Failure{Error: w.replay("missing-chunk.txt")})
	w.run("once", "--repair")
	w.wantChanges("openclaw gateway restart", "npm install", "openclaw gateway restart")
	w.want(incident.Repaired, 1)
}

// Invariant 5: a check that failed must pass; making it not apply is no repair.
func TestRemovingTheServiceIsNoRepair(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true, Fix: true})
	w.service("failed", "")
	p := w.start("once", "--repair")
	w.launch(1)
	must(0, os.Remove(w.home(unitFile)))
	w.release(1)
	p.wait(0)
	w.want(incident.Unrepaired, 1, "failing checks: gateway")
}

// Invariant 6: an explicit stop of the service cancels the repair, and the Gateway stays stopped.
func TestServiceStopCancelsTheRepair(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Children: true, Block: true})
	w.service("active", installed)
	p := w.start("once", "--repair")
	tree := w.launch(1).Tree
	w.service("inactive", "")
	openclawtest.WriteBoot(t, w.state(), openclawtest.Boot{Outcome: "clean_stop"})
	p.wait(0)
	id := w.want(incident.Unrepaired, 1, "cancelled", "service was stopped").ID
	if w.wantClaim(claims.Released); !gone(tree...) {
		t.Error("a process of the tree survived")
	}

	w.dropFromConfig(badKey)
	w.run("retry", string(id))
	w.run("once", "--repair")
	w.want(incident.HandedOff, 1, "healthy on")
	w.wantChanges("openclaw doctor --fix")
}

// Invariant 4: an outage that leaves no record is one incident, and is repaired like any other.
func TestOutageWithNoRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(map[string]any{"checks.outageSec": 0.001})
	w.service("failed", "")
	w.quiet("once")
	wantText(t, w.run("once"), "OpenClaw is down")
	w.quiet("once")
	w.run("once", "--repair")
	w.want(incident.Repaired, 1, "gateway restart")
	if all := w.incidents(); len(all) != 1 {
		t.Errorf("incidents: %+v", all)
	}
}

func TestGatewayIsRestartedAfterAnAgentThatCouldNot(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	w.service("failed", "")
	w.run("once", "--repair")
	w.wantChanges("openclaw doctor --fix", "openclaw gateway restart")
	w.want(incident.Repaired, 1)
}
