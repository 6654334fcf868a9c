//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/queue"
)

// Invariants 1 and 4: watch takes up each failure and retry as it comes, and holds no claim in between.
func TestWatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.script(turn{}, turn{Fix: true})
	must(0, os.MkdirAll(w.state("logs/support"), 0o700))
	p := w.start("watch", "--repair")
	w.awaitOutput(p, "Watching")
	w.addToConfig(badKey)
	w.fail(w.captured("invalid-config"))
	w.awaitOutput(p, "is unrepaired")
	w.wantClaim(claims.Released)

	w.run("retry", string(w.newest().ID))
	w.awaitOutput(p, "is repaired")
	p.signal(syscall.SIGTERM)
	if out := p.wait(0); strings.Count(out, "an update failed") != 1 {
		t.Errorf("want one diagnosis:\n%s", out)
	}
	w.want(incident.Repaired, 2)
}

// Invariant 2: a release that fails is tried again, since no one else may end a living owner's claim.
func TestWatchRepeatsAFailedRelease(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true})
	p := w.start("watch", "--repair")
	w.launch(1)
	store := w.home(".clawtriage/claims.db")
	must(0, os.Rename(store, store+".aside"))
	write(store, "not a database")
	w.release(1)
	w.awaitOutput(p, "level=ERROR")
	must(0, os.Rename(store+".aside", store))
	write(w.state("logs/support/hint"), "")
	w.await("the release", func() bool { return w.claims()[0].State == claims.Released })
	w.wantLaunches(1)
}

// Invariant 6: waiting writes nothing. A watcher would wake itself with each write to the queue.
func TestWaitingLeavesTheQueueStill(t *testing.T) {
	t.Parallel()
	w, self := brokenWorld(t), must(boot.Self())
	w.run("once")
	byLedger(w, openclawtest.Process{PID: self.PID, Start: self.Start}) // which makes a recheck due
	open := w.home(".clawtriage/queue", string(queue.Open))
	before := must(os.Stat(open)).ModTime()
	w.quiet("once")
	if !must(os.Stat(open)).ModTime().Equal(before) {
		t.Error("the incident was moved")
	}
}
