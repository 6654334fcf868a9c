//go:build real

package realtest

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

// newServedHome makes a home with its own copy of the OpenClaw under an npm prefix, a plugin, and
// a ready Gateway under a real systemd. No other openclaw, and no agent, is on its PATH.
func newServedHome(t *testing.T, prefix string) *home {
	t.Helper()
	h := newHome(t)
	h.withoutAgents()
	must(t, os.Remove(h.path("bin/openclaw")))
	h.write(".npmrc", "prefix="+h.path(".npm-global")+"\n")
	h.copyOpenClaw(prefix)
	h.healthyConfig()
	h.startSystemd()
	h.installPlugin(pluginID, "")
	h.installService()
	return h
}

// configureRestore consents to going back with the state, and has the second failed probe count as an outage.
// The checks get time for a busy machine.
func (h *home) configureRestore(settleSec int) {
	const config = `{restore: {state: true, settleSec: %d}, checks: {outageSec: 0.001, timeoutSec: 300}}`
	h.configure(fmt.Sprintf(config, settleSec))
}

// takeSnapshot has once --restore take the home's only snapshot: later runs find nothing settled.
func (h *home) takeSnapshot() {
	h.t.Helper()
	h.configureRestore(0)
	r := h.clawtriage("once", "--restore").ok()
	h.configureRestore(86400)
	if taken, _ := filepath.Glob(h.path(".clawtriage/snapshots/*/manifests/*.json")); len(taken) != 1 {
		h.t.Fatalf("want one snapshot, got %q: %s\n%s", taken, r, h.clawtriage("status"))
	}
}

// storeJob has the Gateway store a row, and returns its name.
func (h *home) storeJob() string {
	h.t.Helper()
	name := "job-" + rand.Text()
	h.openclaw("cron", "add", "--name", name, "--cron", "0 7 1 1 *", "--system-event", "hello", "--disabled").ok()
	return name
}

func (h *home) queryState(query string, args ...any) (n int) {
	h.t.Helper()
	db, err := sql.Open("sqlite", "file:"+h.path(stateDB)+"?mode=ro&_pragma=busy_timeout(30000)")
	must(h.t, err)
	defer db.Close()
	must(h.t, db.QueryRowContext(h.t.Context(), query, args...).Scan(&n))
	return n
}

func (h *home) hasJob(name string) bool {
	h.t.Helper()
	return h.queryState("SELECT count(*) FROM cron_jobs WHERE name = ?", name) == 1
}

// belongings are what the user must still have after any repair.
type belongings struct{ token, job, note string }

// storeBelongings is for before the snapshot.
func (h *home) storeBelongings() belongings {
	h.t.Helper()
	return belongings{token: regexp.MustCompile(`made-up-\w+`).FindString(h.read(configFile)), job: h.storeJob()}
}

// withNote adds a new file to the workspace.
func (b belongings) withNote(h *home) belongings {
	b.note = stateDir + "/workspace/" + rand.Text() + ".md"
	h.write(b.note, b.note)
	return b
}

// wantWorking fails unless the CLI loads, is on version and reaches the Gateway, and nothing of b is lost.
func (h *home) wantWorking(version string, b belongings) {
	h.t.Helper()
	if r := h.openclaw("--version").ok(); !strings.Contains(r.stdout, version) {
		h.t.Errorf("want version %s: %s", version, r)
	}
	if r := h.openclaw("cron", "list", "--all", "--json").ok(); !strings.Contains(r.stdout, b.job) {
		h.t.Errorf("the job that was stored before the snapshot is lost: %s", r)
	}
	if b.token == "" || !strings.Contains(h.read(configFile), b.token) {
		h.t.Error("the config has lost its token")
	}
	if h.read(b.note) != b.note {
		h.t.Error("the workspace file has changed")
	}
}
