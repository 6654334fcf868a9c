//go:build real && linux

package realtest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// Each repair's agent hangs, so that the stop and the kill meet a live tree.
func TestWatcherAsASystemdUnit(t *testing.T) {
	hang := modeltest.Step{Shell: `touch "$OPENCLAW_STATE_DIR/at-work" && sleep 600`}
	h := newHome(t, hang, hang, hang)
	h.configure(`{repair: {remedies: false}}`)
	h.brokenConfig()
	h.startSystemd()
	t.Log(h.clawtriage("setup", "systemd", "--repair", "--grant", "--agent", "pi").ok())
	units, _ := filepath.Glob(h.path(".config/systemd/user/clawtriage-*.service"))
	if len(units) != 1 {
		t.Fatalf("want one unit, got %q", units)
	}
	unit := filepath.Base(units[0])
	awaitAgent := func() claim {
		h.await("an agent at work", func() bool { return h.has(stateDir + "/at-work") })
		h.run("", "rm", stateDir+"/at-work").ok()
		return h.claims()[0]
	}
	stateOf := func(c claim) string {
		all := h.claims()
		return all[slices.IndexFunc(all, func(other claim) bool { return other.ID == c.ID })].State
	}

	h.failUpdate("invalid-config.json")
	stopped := awaitAgent()
	h.systemctl("stop", unit).ok()
	if state := stateOf(stopped); state != "released" {
		t.Errorf("after a stop the claim is %s", state)
	}

	h.clawtriage("retry", h.incidents()[0].ID) // one that is queued refuses
	h.systemctl("start", unit).ok()
	killed := awaitAgent()
	h.systemctl("kill", "--signal=SIGKILL", unit).ok()
	h.await("the claim to be taken back", func() bool { return stateOf(killed) == "reclaimed" })
	if r := h.clawtriage("debug", "claims", "--json").ok(); !strings.Contains(r.stdout, "their cgroup is gone") {
		t.Errorf("the cgroup was not the proof: %s", r)
	}

	t.Log(h.clawtriage("setup", "--remove").ok())
	if r := h.systemctl("is-active", unit); r.exit == 0 || h.has(".config/systemd/user/"+unit) {
		t.Errorf("the unit is still there: %s", r)
	}
}
