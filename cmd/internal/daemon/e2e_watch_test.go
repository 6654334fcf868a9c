//go:build unix

package daemon_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/queue"
)

// Invariants 1 and 4: watch takes up each failure and retry as it comes, and holds no claim in between.
func TestWatch(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Script(fake.Turn{}, fake.Turn{Fix: true})
	e2etest.Must(0, os.MkdirAll(w.State("logs/support"), 0o700))
	p := w.Start("watch", "--repair")
	w.AwaitOutput(p, "Watching")
	w.AddToConfig(fake.BadKey)
	w.Fail(w.Captured("invalid-config"))
	w.AwaitOutput(p, "is unrepaired")
	w.WantClaim(claims.Released)

	w.Run("retry", string(w.Newest().ID))
	w.AwaitOutput(p, "is repaired")
	p.Signal(syscall.SIGTERM)
	if out := p.Wait(0); strings.Count(out, "an update failed") != 1 {
		t.Errorf("want one diagnosis:\n%s", out)
	}
	w.Want(incident.Repaired, 2)
}

// Invariant 2: a release that fails is tried again, since no one else may end a living owner's claim.
func TestWatchRepeatsAFailedRelease(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true})
	p := w.Start("watch", "--repair")
	w.Launch(1)
	store := w.Home(".clawtriage/claims.db")
	e2etest.Must(0, os.Rename(store, store+".aside"))
	e2etest.Write(store, "not a database")
	w.Release(1)
	w.AwaitOutput(p, "level=ERROR")
	e2etest.Must(0, os.Rename(store+".aside", store))
	e2etest.Write(w.State("logs/support/hint"), "")
	w.Await("the release", func() bool { return w.Claims()[0].State == claims.Released })
	w.WantLaunches(1)
}

// Invariant 6: waiting writes nothing. A watcher would wake itself with each write to the queue.
func TestWaitingLeavesTheQueueStill(t *testing.T) {
	t.Parallel()
	w, self := e2etest.NewBroken(t), e2etest.Must(boot.Self())
	w.Run("once")
	e2etest.ByLedger(w, openclawtest.Process{PID: self.PID, Start: self.Start}) // which makes a recheck due
	open := w.Home(".clawtriage/queue", string(queue.Open))
	before := e2etest.Must(os.Stat(open)).ModTime()
	w.Quiet("once")
	if !e2etest.Must(os.Stat(open)).ModTime().Equal(before) {
		t.Error("the incident was moved")
	}
}
