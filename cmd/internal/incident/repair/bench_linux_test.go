package repair_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// cpuOf is the CPU time of one run, with that of the programs that it starts.
func cpuOf(w *e2etest.World, args ...string) time.Duration {
	p := w.Start(args...)
	p.Wait(0)
	return p.Cmd.ProcessState.UserTime() + p.Cmd.ProcessState.SystemTime()
}

// measureLargeState has a database of 200 MB and 10,000 session files, times scale.
func measureLargeState(b *testing.B, scale int) (restart, dryRun time.Duration) {
	w := withSnapshot(b)
	execSQL(w, fmt.Sprintf("CREATE TABLE bulk AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < %d) "+
		"SELECT hex(randomblob(8)) || zeroblob(3980) FROM n", 50_000*scale))
	session := func(i int) string { return w.State("agents/main/sessions", fmt.Sprint(i, ".jsonl")) }
	e2etest.Must(0, os.MkdirAll(w.State("agents/main/sessions"), 0o700))
	for i := range 10_000 * scale {
		e2etest.Must(0, os.WriteFile(session(i), fmt.Appendf(nil, "%01000d\n", i), 0o600))
	}
	w.Run("snapshot")
	w.Configure(map[string]any{"restore.settleSec": 600})
	failUpdate(w, func(*e2etest.World) {})
	kill(w)
	restart = cpuOf(w, "once", "--restore")
	w.Want(incident.Repaired, 1, "restarted the Gateway")
	for i := range 5_000 * scale {
		e2etest.Must(0, os.Remove(session(2*i)))
	}
	w.Run("restore", "--state", "--dry-run") // the small state is in the page cache, so the large one must be too
	return restart, cpuOf(w, "restore", "--state", "--dry-run")
}

// BenchmarkLargeState compares a 2 GB database and 100,000 session files with a tenth of that.
func BenchmarkLargeState(b *testing.B) {
	smallRestart, smallDryRun := measureLargeState(b, 1)
	restart, dryRun := measureLargeState(b, 10)
	b.Logf("a restart: %s against %s; a dry run: %s against %s", restart, smallRestart, dryRun, smallDryRun)
	if restart > 2*smallRestart || dryRun > 12*smallDryRun {
		b.Error("a goal is missed: at most 2 times the CPU for a restart, and 12 for a dry run")
	}
}
