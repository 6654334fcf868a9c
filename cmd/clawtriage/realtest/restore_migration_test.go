//go:build real

package realtest

import (
	"os"
	"strings"
	"testing"
)

// upgradeByHand swaps in the pinned release, whose Doctor and Gateway then migrate the state.
func (h *home) upgradeByHand() {
	h.t.Helper()
	h.stopService()
	must(h.t, os.RemoveAll(h.path(packageDir)))
	must(h.t, os.Remove(h.path(".npm-global/bin/openclaw")))
	h.privateOpenClaw()
	h.run("", "sh", "-c", doctorFix).ok()
	h.startService()
	h.awaitReady()
}

func TestRestoreAcrossAMigration(t *testing.T) {
	h := newServedHome(t, previousDir)
	schema := func() int { return h.queryState("PRAGMA user_version") }
	kept := h.storeBelongings()
	h.takeSnapshot()
	oldSchema := schema()

	h.upgradeByHand()
	kept = kept.withNote(h)
	laterJob, newSchema := h.storeJob(), schema()
	if newSchema <= oldSchema {
		t.Fatalf("the schema went from %d to %d, so nothing was migrated", oldSchema, newSchema)
	}

	if r := h.clawtriage("restore", "--yes"); r.exit == 0 || !strings.Contains(r.stderr, "--state") || !gatewayReady() {
		t.Fatalf("without --state, a restore must change nothing and name the flag: %s", r)
	}

	t.Log(h.clawtriage("restore", "--state", "--yes").ok())
	h.wantWorking(previousVersion, kept)
	if schema() != oldSchema || h.hasJob(laterJob) {
		t.Errorf("the state did not go back: its schema is %d, and was %d", schema(), oldSchema)
	}

	t.Log(h.clawtriage("restore", "--undo", "--yes").ok())
	if !gatewayReady() {
		t.Log(h.systemctl("status", unitName), h.run("", "sh", "-c", "tail -n 20 /tmp/openclaw*/*.log"))
	}
	h.wantWorking(pinnedVersion, kept)
	if schema() != newSchema || !h.hasJob(laterJob) {
		t.Errorf("the newer state did not return: its schema is %d, and was %d", schema(), newSchema)
	}
}
