//go:build real

package realtest

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pinnedVersion   = "2026.9.6"
	previousVersion = "2026.9.4"
)

var (
	swapArtifacts = flag.Bool("swap-artifacts", false, "leave an artifact after the breakages that get none by default")
	timed         = flag.Bool("timed", false, "fail an outage that outlasts its goal; needs an idle machine")
	withDoctor    = flag.Bool("doctor", false, "also try each breakage with OpenClaw's own Doctor")
)

// Every other breakage leaves an artifact. They take turns on one installation and one snapshot.
func TestRestoreBringsOpenClawBack(t *testing.T) {
	h := newServedHome(t, toolsDir)
	kept := h.storeBelongings()
	h.takeSnapshot()
	copying, starting := h.keepSpare()
	times := []string{fmt.Sprintf("cp -a %.1f s, a start %.1f s, so the goal is %.1f s; load %s",
		copying.Seconds(), starting.Seconds(), (2*copying + starting).Seconds(), load(t))}
	t.Log(times[0])

	for i, b := range breakages {
		byUpdate := (i%2 == 0) != *swapArtifacts
		passed := t.Run(b.name, func(t *testing.T) {
			h := h.in(t)
			kept := kept.withNote(h)
			wanted := ""
			if damage := b.damage; b.cause == "invalid-config" {
				b.damage = func(h *home) { wanted = h.editBeside(b); damage(h) }
			}
			h.breakGateway(b, byUpdate)
			noticed, ready, verdict := h.restoreUnattended(b.cause, byUpdate)
			line := fmt.Sprintf("%-20s artifact %-5t started %5.1f s, ready %5.1f s, verdict %5.1f s; load %s", b.name, byUpdate,
				h.gatewayStarted().Sub(noticed).Seconds(), ready.Sub(noticed).Seconds(), verdict.Sub(noticed).Seconds(), load(t))
			if t.Log(line); !strings.Contains(h.read(configFile), wanted) {
				t.Errorf("the wanted edit or its comment is gone:\n%s", h.read(configFile))
			}
			times = append(times, line)
			h.wantStaysReady(ready, crashDelay, func() { h.wantWorking(pinnedVersion, kept) })
		})
		if !passed {
			h.useSpare()
		}
	}
	t.Log("from noticing:\n" + strings.Join(times, "\n"))

	t.Run("stopped-on-purpose", func(t *testing.T) {
		h := h.in(t)
		h.openclaw("gateway", "stop", "--force").ok()
		h.wantLeftDown()
	})
	t.Run("service-uninstalled", func(t *testing.T) {
		h := h.in(t)
		h.startService()
		h.awaitReady()
		h.openclaw("gateway", "uninstall").ok()
		h.wantLeftDown()
		if _, err := os.Lstat(h.path(unitFile)); err == nil {
			t.Error("the unit is back")
		}
	})
}

// TestDoctorAlone measures the other column of the README's table: doctor --fix, and a restart of the service.
func TestDoctorAlone(t *testing.T) {
	if !*withDoctor {
		t.Skip("a comparison: add -doctor")
	}
	h := newServedHome(t, toolsDir)
	h.awaitLastGood() // Doctor should have its best chance
	h.keepSpare()
	var down []string
	for _, b := range breakages {
		t.Run(b.name, func(t *testing.T) {
			h := h.in(t)
			defer h.useSpare()
			h.breakGateway(b, true)
			doctor := h.run("", "sh", "-c", "openclaw doctor --fix --non-interactive")
			h.systemctl("reset-failed").ok()
			h.systemctl("restart", unitName) // it may be gone
			pid := h.unitProperty("MainPID")
			hasDied := func() bool { return pid == "0" || h.unitProperty("MainPID") != pid }
			h.await("the Gateway to serve or die", func() bool { return hasDied() || gatewayReady() })
			if !hasDied() {
				time.Sleep(crashDelay)
			}
			isBack := !hasDied() && gatewayReady()
			if !isBack {
				down = append(down, b.name)
			}
			t.Logf("%-20s back %t; Doctor exited %d", b.name, isBack, doctor.exit)
		})
	}
	if len(down) == 0 {
		t.Error("Doctor brought back every one: correct the README")
	}
}

// wantLeftDown fails if once --restore starts the Gateway, or calls its absence a failure.
func (h *home) wantLeftDown() {
	h.t.Helper()
	known := len(h.incidents())
	for range 3 { // an outage takes two probes
		h.clawtriage("once", "--restore").ok()
	}
	if state := h.unitProperty("ActiveState"); state != "inactive" || gatewayReady() {
		h.t.Errorf("the service is %s", state)
	}
	if got := h.incidents(); len(got) != known {
		h.t.Errorf("there is a new incident: %+v", got[0])
	}
}

// restoreUnattended runs once --restore, as cron would, until it has an incident, which must name
// the cause and end repaired.
func (h *home) restoreUnattended(cause string, byUpdate bool) (noticed, ready, verdict time.Time) {
	h.t.Helper()
	known := h.incidents()
	var fresh []incident
	h.await("an incident", func() bool {
		stop := watchReadiness()
		noticed = time.Now()
		r := h.clawtriage("once", "--restore")
		verdict, ready = time.Now(), stop()
		if r.ok().stdout+r.stderr != "" {
			h.t.Log(r)
		}
		fresh = slices.DeleteFunc(h.incidents(), func(inc incident) bool {
			return slices.ContainsFunc(known, func(old incident) bool { return old.ID == inc.ID })
		})
		return len(fresh) > 0
	})
	if ready.IsZero() || !slices.ContainsFunc(fresh, func(inc incident) bool { return inc.State == "repaired" }) {
		for _, inc := range fresh {
			h.t.Log(h.clawtriage("show", inc.ID))
		}
		h.t.Fatalf("ready: %t, incidents: %+v\n%s", !ready.IsZero(), fresh, h.systemctl("status", unitName))
	}
	if slices.ContainsFunc(fresh, func(inc incident) bool { return inc.RunID != "" }) != byUpdate {
		h.t.Errorf("there was an artifact: %t, but the incidents are %+v", byUpdate, fresh)
	}
	if slices.ContainsFunc(fresh, func(inc incident) bool { return inc.Cause != cause }) {
		h.t.Errorf("want the cause %s, got %+v", cause, fresh)
	}
	return noticed, ready, verdict
}

// keepSpare copies the installation, and times the copy of its package and a plain start.
func (h *home) keepSpare() (copying, starting time.Duration) {
	h.t.Helper()
	h.stopService()
	must(h.t, os.Mkdir(h.path("spare"), 0o700))
	h.run("", "cp", "-a", stateDir, ".config", "spare").ok()
	began := time.Now()
	h.run("", "cp", "-a", ".npm-global", "spare").ok()
	copied := time.Now()
	h.startService()
	h.awaitReady()
	return copied.Sub(began), time.Since(copied)
}

// useSpare keeps one failure from failing the cases after it.
func (h *home) useSpare() {
	h.t.Helper()
	h.systemctl("stop", unitName) // it may be gone
	for _, dir := range []string{stateDir, ".config", ".npm-global"} {
		must(h.t, os.RemoveAll(h.path(dir)))
		h.run("", "cp", "-a", "spare/"+dir, dir).ok()
	}
	for _, inc := range h.incidents() {
		h.clawtriage("dismiss", inc.ID) // one that is settled refuses
	}
	h.startService()
	h.awaitReady()
}

// gatewayStarted is when systemd started the Gateway that runs now.
func (h *home) gatewayStarted() time.Time {
	h.t.Helper()
	micros, err := strconv.ParseInt(h.unitProperty("ExecMainStartTimestampMonotonic"), 10, 64)
	must(h.t, err)
	var now unix.Timespec
	must(h.t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return time.Now().Add(time.Duration(micros)*time.Microsecond - time.Duration(now.Nano()))
}

// load is the machine's load average over the last minute.
func load(t *testing.T) string {
	text, err := os.ReadFile("/proc/loadavg")
	must(t, err)
	return strings.Fields(string(text))[0]
}
