package retention

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestTasksAYearLater(t *testing.T) {
	env := osutil.Env{"HOME=" + t.TempDir()}
	h, err := home.Open(env)
	ok(t, err)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	ok(t, err)
	store, ids := task.Open(h), []task.ID{"claimed", "host", "open", "stopped"}
	for _, id := range ids {
		_, err := store.Create(id, in, task.Spec{Goal: "tidy up", Dir: store.Path("host", "worktree"), Detached: true})
		if ok(t, err); id != "open" {
			_, err = store.Change(id, func(t *task.Task) error { t.Closed = true; return t.Apply(task.Stop, "test") })
			ok(t, err)
		}
	}
	_, err = h.Claims.Acquire(t.Context(), claims.Request{Subject: "claimed", Resources: []string{"folder"}})
	ok(t, err)
	ok(t, pass{home: h, in: in, now: time.Now().AddDate(1, 0, 0)}.incidentsAndClaims(t.Context()))
	left, err := store.IDs()
	ok(t, err)
	for _, id := range ids {
		_, err := os.Stat(store.Path(id))
		if want := id != "stopped"; slices.Contains(left, string(id)) != want || (err == nil) != want {
			t.Errorf("%s: the tasks left are %q, and its folder gives %v", id, left, err)
		}
	}
}

// Invariant 9. An earlier release kept what an undo removed in the task's own folder.
func TestWhatAnUndoSetAsideIsNeverPruned(t *testing.T) {
	env := osutil.Env{"HOME=" + t.TempDir()}
	h, err := home.Open(env)
	ok(t, err)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	ok(t, err)
	store := task.Open(h)
	kept := map[task.ID]string{"new": h.Path("set-aside", "task-new"), "old": store.Path("old", "folder", "removed")}
	for id, dir := range kept {
		_, err := store.Create(id, in, task.Spec{Goal: "tidy up", Dir: t.TempDir(), Detached: true})
		ok(t, err)
		_, err = store.Change(id, func(t *task.Task) error { t.Closed = true; return t.Apply(task.Stop, "test") })
		ok(t, err)
		ok(t, os.MkdirAll(dir, 0o700))
	}
	ok(t, pass{home: h, in: in, now: time.Now().AddDate(1, 0, 0)}.incidentsAndClaims(t.Context()))
	for _, dir := range kept {
		_, err := os.Stat(dir)
		ok(t, err)
	}
}
