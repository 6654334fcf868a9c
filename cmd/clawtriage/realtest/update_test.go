//go:build real

package realtest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var withUpdater = flag.Bool("updater", false, "also update through OpenClaw's own updater, which takes most of an hour")

var withLogs = flag.Bool("update-logs", false, "print what the programs of each update printed")

const proveSec = 10

type updateResult struct{ Outcome, From, To, Reason, Cause, Incident, Error, Snapshot, Trial string }

// newUpdatingHome is a served home with a registry, and things to lose.
func newUpdatingHome(t *testing.T) (*home, *releaseRegistry, belongings) {
	h := newServedHome(t, toolsDir)
	h.configure(fmt.Sprintf(`{update: {proveSec: %d}, checks: {timeoutSec: 300}}`, proveSec))
	return h, h.serveReleases(), h.storeBelongings().withNote(h)
}

// update requires an outcome. It has no time limit but the test's, as the updater is slow.
func (h *home) update(outcome string, flags ...string) (got updateResult) {
	h.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := h.command(h.t.Context(), binary, append([]string{"update", "--yes", "--json"}, flags...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	runErr := cmd.Run()
	h.t.Logf("update %s took %s; load %s\n%s%s", flags, time.Since(began).Round(time.Second), load(h.t), &stdout, &stderr)
	must(h.t, json.Unmarshal(stdout.Bytes(), &got))
	if logs, _ := filepath.Glob(h.path(".clawtriage/installations/*/update.log")); len(logs) == 1 && (got.Outcome != outcome || got.Trial == "unsure" || *withLogs) {
		h.t.Log(h.read(strings.TrimPrefix(logs[0], h.dir)))
	}
	if succeeds := outcome == "updated" || outcome == "current" || outcome == "ready"; got.Outcome != outcome || (runErr == nil) != succeeds {
		h.t.Fatalf("want %s, got %s and %v", outcome, got.Outcome, runErr)
	}
	return got
}

// wantRolledBack updates to a bad release, and requires the old version to work and one incident to say why.
func (h *home) wantRolledBack(kept belongings, flags ...string) {
	h.t.Helper()
	known := len(h.incidents())
	got := h.update("rolled-back", flags...)
	if h.wantWorking(pinnedVersion, kept); !strings.Contains(got.Error, "TypeError") {
		h.t.Errorf("the release's error is not quoted: %q", got.Error)
	}
	h.t.Log(h.clawtriage("once").ok(), h.clawtriage("show", got.Incident))
	if all := h.incidents(); len(all) != known+1 || all[0].ID != got.Incident || all[0].State != "repaired" {
		h.t.Errorf("want one new incident, %s, repaired; got %+v", got.Incident, all[:len(all)-known])
	}
	h.update("current", flags...) // the version is skipped
}

func TestUpdateDirectly(t *testing.T) {
	h, registry, kept := newUpdatingHome(t)
	step := func(name string, run func(h *home)) {
		if !t.Run(name, func(t *testing.T) { run(h.in(t)) }) {
			t.FailNow() // each step needs the installation that the last one left
		}
	}
	registry.publish(t, "2026.9.7", crash)
	step("unreachable-and-corrupt", func(h *home) {
		h.wantStaysReady(time.Now(), 0, func() {
			registry.down.Store(true)
			if got := h.update("refused", "--direct"); got.Cause != "source-unreachable" {
				h.t.Errorf("the cause is %s", got.Cause)
			}
			registry.down.Store(false)
			registry.corrupt.Store(true)
			if got := h.update("refused", "--direct"); got.Cause != "source-unreachable" {
				h.t.Errorf("the cause is %s", got.Cause)
			}
			registry.corrupt.Store(false)
		})
	})
	step("crashes", func(h *home) { h.wantRolledBack(kept, "--direct") })
	step("migrates-and-crashes", func(h *home) {
		registry.publish(h.t, "2026.9.8", migrate+crash)
		h.wantRolledBack(kept, "--direct")
	})
	registry.publish(t, "2026.9.9", "")
	step("killed", func(h *home) {
		h.killDuringInstall()
		h.await("once to finish the update", func() bool {
			r := h.clawtriage("once").ok()
			h.t.Log(r)
			return strings.Contains(r.stdout+r.stderr, "rolled-back")
		})
		h.wantWorking(pinnedVersion, kept)
	})
	step("good", func(h *home) {
		h.update("updated", "--direct")
		h.wantWorking("2026.9.9", kept)
	})
}

// killDuringInstall sends an update SIGKILL once it has swapped the package.
func (h *home) killDuringInstall() {
	cmd := h.command(h.t.Context(), binary, "update", "--yes", "--direct")
	cmd.Stderr = os.Stderr
	must(h.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			h.t.Fatalf("the update ended before it could be killed: %v", err)
		case <-time.After(50 * time.Millisecond):
		}
		if text, _ := os.ReadFile(h.path(packageDir + "/package.json")); strings.Contains(string(text), `"version": "2026.9.9"`) {
			must(h.t, cmd.Process.Kill())
			<-ended
			return
		}
	}
}

func TestUpdateThroughTheUpdater(t *testing.T) {
	if !*withUpdater {
		t.Skip("it takes most of an hour; ask for it with -updater")
	}
	h, registry, kept := newUpdatingHome(t)
	registry.publish(t, "2026.9.7", migrate+crash)
	h.wantRolledBack(kept, "--updater")
	registry.publish(t, "2026.9.8", "")
	h.update("updated", "--updater")
	h.wantWorking("2026.9.8", kept)
}
