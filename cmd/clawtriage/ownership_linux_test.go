package main

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// Invariant 1: at most one kept process tree works on an installation.
func TestSixteenRunsStartOneAgent(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Children: true, Block: true, Fix: true})
	const runs = 16
	var wg sync.WaitGroup
	defer wg.Wait()
	ended, all := make(chan struct{}, runs), []*process{}
	for range runs {
		p := w.start("once", "--repair")
		all = append(all, p)
		wg.Go(func() { _ = p.cmd.Wait(); ended <- struct{}{} })
	}
	tree := w.launch(1).Tree
	for range runs - 1 {
		<-ended // no run waits for the one that owns the claim
	}
	if gone(tree[1]) || gone(tree[2]) {
		t.Error("the agent's children did not last, so their end would prove nothing")
	}
	w.release(1)
	<-ended

	var said string
	for _, p := range all {
		said += p.wait(0)
	}
	if strings.Count(said, "an update failed") != 1 || strings.Count(said, "is repaired") != 1 {
		t.Errorf("want the diagnosis and the verdict once each:\n%s", said)
	}
	w.wantLaunches(1)
	w.want(incident.Repaired, 1)
	if c := w.wantClaim(claims.Released); c.Proof != claims.ProofStrong || !gone(tree...) {
		t.Errorf("proof %q, tree gone: %v", c.Proof, gone(tree...))
	}
}

// Invariants 2 and 4: the keeper's receipt frees the claim, and the crash earns no extra attempt.
func TestKilledOwnerIsReclaimed(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Stubborn: true, Children: true, Block: true})
	owner := w.start("once", "--repair")
	tree := w.launch(1).Tree
	keeper := w.wantClaim(claims.Running).Keeper.Instance
	owner.signal(syscall.SIGKILL)
	owner.wait(-1)
	w.await("the keeper's end", func() bool { return gone(keeper) })
	if !gone(tree...) {
		t.Fatal("a process of the tree survived")
	}
	w.wantClaim(claims.Running) // debug claims only looks

	wantText(t, w.run("once", "--repair"), "is reclaimed")
	w.wantClaim(claims.Reclaimed)
	w.want(incident.Unrepaired, 1, "stopped during the attempt")
	w.quiet("once", "--repair")
	w.wantLaunches(1)
}

// Invariant 2: while a dead owner's keeper lives, the claim stands.
func TestClaimOutlivesItsOwnerWhileTheKeeperCloses(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Stubborn: true, Block: true, Fix: true})
	w.configure(map[string]any{"repair.graceSec": 30})
	owner := w.start("once", "--repair")
	w.launch(1)
	owner.signal(syscall.SIGKILL)
	owner.wait(-1)
	w.quiet("once", "--repair")
	w.want(incident.Working, 1)
	c := w.wantClaim(claims.Running)
	wantText(t, w.start("debug", "release", string(c.ID)).wait(1), "keeper")

	w.release(1)
	w.await("the keeper's end", func() bool { return gone(c.Keeper.Instance) })
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
	w.wantLaunches(1)
}

// Invariant 2: with no receipt the claim is fenced, until the operator lifts it with nothing left running.
func TestKilledKeeperFences(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Children: true, Block: true}, turn{Fix: true})
	bot := w.telegram()
	owner := w.start("once", "--repair")
	tree := w.launch(1).Tree
	c := w.wantClaim(claims.Running)
	must(0, syscall.Kill(c.Keeper.PID, syscall.SIGKILL))
	owner.wait(0)
	w.wantClaim(claims.Fenced)
	w.want(incident.Unrepaired, 1, "fenced")

	w.fail(w.captured("invalid-config"))
	wantText(t, w.run("once", "--repair"), "invalid-config")
	next := w.want(incident.HandedOff, 0, "fenced", "clawtriage debug release "+string(c.ID))
	if !exists(next.PromptPath) || len(next.Commands) == 0 {
		t.Errorf("no handoff behind the fence: %+v", next)
	}
	w.quiet("once", "--repair")
	w.wantLaunches(1)
	wantText(t, bot.Showing("is fenced, so no repair can start").Text, "clawtriage debug release "+string(c.ID))
	if told := strings.Count(strings.Join(bot.Texts(), ""), "is fenced, so no repair can start"); told != 1 {
		t.Errorf("the fence was told %d times: %q", told, bot.Texts())
	}

	wantText(t, w.start("debug", "release", string(c.ID)).wait(1), "alive")
	w.release(1)
	write(w.fake("children-exit"), "")
	w.await("the survivors' end", func() bool { return gone(tree...) })
	wantText(t, w.run("debug", "release", string(c.ID)), "reclaimed", "operator")
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
}

// Invariants 2 and 4: a signal ends the tree and the claim in good order, and the attempt stays counted.
func TestSignalStopsTheRepair(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Stubborn: sig == syscall.SIGTERM, Children: true, Block: true})
			owner := w.start("once", "--repair")
			tree := w.launch(1).Tree
			owner.signal(sig)
			wantText(t, owner.wait(1), "interrupted", "told to stop")
			if !gone(tree...) {
				t.Error("a process of the tree survived")
			}
			w.wantClaim(claims.Released)
			w.run("once", "--repair")
			w.want(incident.Unrepaired, 1)
			w.wantLaunches(1)
		})
	}
}

// Invariant 2: the time limit ends the tree, and the proof ends the claim.
func TestAgentRunsOutOfTime(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true})
	w.configure(map[string]any{"repair.timeoutSec": 0.3})
	w.run("once", "--repair")
	w.want(incident.Unrepaired, 1, "ran out of time")
	w.wantClaim(claims.Released)
}
