//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// Invariants 3 and 4: a damaged claim store launches nothing and is not replaced, and failures are still diagnosed.
func TestFaultInTheClaimStore(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	path := w.Own("claims.db")
	sound := e2etest.Read(path)
	for name, damaged := range map[string]string{
		"emptied":   "",
		"truncated": sound[:2*os.Getpagesize()+100],
		"flipped":   strings.ReplaceAll(sound, `{"version":1}`, `{"version":0}`),
	} {
		e2etest.Write(path, damaged)
		w.Fail(w.Captured("invalid-config"))
		out := w.Start("once", "--repair").Wait(1)
		e2etest.WantText(t, out, "damaged", path, "an update failed", "invalid-config")
		if e2etest.Read(path) != damaged || strings.Count(out, "is damaged") != 1 {
			t.Fatalf("%s: want the store untouched, and its fault said once:\n%s", name, out)
		}
		e2etest.WantText(t, w.Start("debug", "check").Wait(1), "damaged")
	}
	w.WantChanges()
	w.WantLaunches(0)

	e2etest.Must(0, os.Rename(path, path+".aside")) // as the error advises
	e2etest.Must(0, os.Rename(w.Own("claims"), w.Own("claims.aside")))
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
}

// Invariant 4: a damaged incident is named and kept, earns no attempt, and holds up no other.
func TestFaultInAQueueItem(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	id := string(w.Newest().ID)
	path := w.Own("queue/open", id+".json")
	sound := e2etest.Read(path)
	flip := func(text string) string { // the lowest bit of the last letter
		end := strings.Index(sound, text) + len(text) - 1
		return sound[:end] + string(sound[end]^1) + sound[end+1:]
	}
	for name, damaged := range map[string]string{
		"truncated": sound[:len(sound)/2], "state": flip(`"state":"handed`), "key": flip(`"state`),
		"id": flip(`"id":"` + id), "installation": flip(`"installation`),
	} {
		e2etest.Write(path, damaged)
		e2etest.WantText(t, w.Start("once", "--repair").Wait(1), path, "is damaged")
		if e2etest.Read(path) != damaged {
			t.Fatalf("%s: the item was moved or rewritten", name)
		}
	}
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), path)
	w.WantChanges()
	w.WantLaunches(0)

	w.Fail(w.Captured("invalid-config"))
	e2etest.WantText(t, w.Start("once", "--repair").Wait(1), path, "an update failed", "is repaired")
}

// Invariants 1 and 2: with every lock file deleted under a live repair, no second tree starts.
func TestFaultOfDeletedLocks(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	owner := w.Start("once", "--repair")
	w.Launch(1)
	c := w.Claims()[0]
	for _, pattern := range []string{"claims.lock", "claims/*.owner.lock", "claims/*.lock", "queue/lock", "queue/locks/*.lock", "*/*/intake.lock"} {
		locks := e2etest.Must(filepath.Glob(w.Own(pattern)))
		if len(locks) == 0 {
			t.Fatalf("no lock file matches %s", pattern)
		}
		for _, path := range locks {
			e2etest.Must(0, os.Remove(path))
		}
		w.Quiet("once", "--repair")
	}
	e2etest.WantText(t, w.Start("debug", "release", string(c.ID)).Wait(1), "is alive")
	w.Want(incident.Working, 1)
	w.Release(1)
	owner.Wait(0)
	w.Want(incident.Repaired, 1)
	w.WantClaim(claims.Released)
	w.WantLaunches(1)
}

// Invariant 1: nor does a task get a second worker.
func TestFaultOfATasksDeletedLocks(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true, Say: e2etest.Finish.Say})
	w.Run("auto", "--detach", "do some work")
	owner := w.Start("once")
	w.Launch(1)
	for _, pattern := range []string{"claims.lock", "claims/*.lock", "*/lock", "*/*/lock", "*/locks/*.lock", "*/*/locks/*.lock"} {
		for _, path := range e2etest.Must(filepath.Glob(w.Own(pattern))) {
			e2etest.Must(0, os.Remove(path))
		}
	}
	w.Run("once")
	w.Release(1)
	e2etest.WantText(t, owner.Wait(0), "is done")
	w.WantLaunches(1)
}

// Invariants 2 and 5: an openclaw that never answers is killed, and is neither a failed check nor a passed one.
func TestFaultOfAHungOpenClaw(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"--version", "doctor --lint"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			w.Fail(w.Captured("invalid-config"))
			w.Configure(map[string]any{"checks.timeoutSec": 0.5})
			e2etest.Write(w.Fake("hang"), command)
			e2etest.WantText(t, w.Run("once", "--repair"), "invalid-config", "no answer in time")
			w.Want(incident.HandedOff, 0, "no check is known to fail")
			w.WantClaim(claims.Released)
			w.WantChanges()
			w.WantLaunches(0)
			var hung boot.Instance
			// On a busy machine the limit may pass before the command is up.
			if json.Unmarshal([]byte(e2etest.Read(w.Fake("hung"))), &hung) == nil && !e2etest.Gone(hung) {
				t.Errorf("pid %d survived", hung.PID)
			}
		})
	}
}
