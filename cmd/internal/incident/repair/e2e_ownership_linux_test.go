package repair_test

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// Invariant 1: at most one kept process tree works on an installation.
func TestSixteenRunsStartOneAgent(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Children: true, Block: true, Fix: true})
	const runs = 16
	var wg sync.WaitGroup
	defer wg.Wait()
	ended, all := make(chan struct{}, runs), []*e2etest.Process{}
	for range runs {
		p := w.Start("once", "--repair")
		all = append(all, p)
		wg.Go(func() { _ = p.Cmd.Wait(); ended <- struct{}{} })
	}
	tree := w.Launch(1).Tree
	for range runs - 1 {
		<-ended // no run waits for the one that owns the claim
	}
	if e2etest.Gone(tree[1]) || e2etest.Gone(tree[2]) {
		t.Error("the agent's children did not last, so their end would prove nothing")
	}
	w.Release(1)
	<-ended

	var said string
	for _, p := range all {
		said += p.Wait(0)
	}
	if strings.Count(said, "an update failed") != 1 || strings.Count(said, "is repaired") != 1 {
		t.Errorf("want the diagnosis and the verdict once each:\n%s", said)
	}
	w.WantLaunches(1)
	w.Want(incident.Repaired, 1)
	if c := w.WantClaim(claims.Released); c.Proof != claims.ProofStrong || !e2etest.Gone(tree...) {
		t.Errorf("proof %q, tree gone: %v", c.Proof, e2etest.Gone(tree...))
	}
}

// Invariants 2 and 4: the keeper's receipt frees the claim, and the crash earns no extra attempt.
func TestKilledOwnerIsReclaimed(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Stubborn: true, Children: true, Block: true})
	owner := w.Start("once", "--repair")
	tree := w.Launch(1).Tree
	keeper := w.WantClaim(claims.Running).Keeper.Instance
	owner.Signal(syscall.SIGKILL)
	owner.Wait(-1)
	w.Await("the keeper's end", func() bool { return e2etest.Gone(keeper) })
	if !e2etest.Gone(tree...) {
		t.Fatal("a process of the tree survived")
	}
	w.WantClaim(claims.Running) // debug claims only looks

	e2etest.WantText(t, w.Run("once", "--repair"), "is reclaimed")
	w.WantClaim(claims.Reclaimed)
	w.Want(incident.Unrepaired, 1, "stopped during the attempt")
	w.Quiet("once", "--repair")
	w.WantLaunches(1)
}

// Invariant 2: while a dead owner's keeper lives, the claim stands.
func TestClaimOutlivesItsOwnerWhileTheKeeperCloses(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Stubborn: true, Block: true, Fix: true})
	w.Configure(map[string]any{"repair.graceSec": 30})
	owner := w.Start("once", "--repair")
	w.Launch(1)
	owner.Signal(syscall.SIGKILL)
	owner.Wait(-1)
	w.Quiet("once", "--repair")
	w.Want(incident.Working, 1)
	c := w.WantClaim(claims.Running)
	e2etest.WantText(t, w.Start("debug", "release", string(c.ID)).Wait(1), "keeper")

	w.Release(1)
	w.Await("the keeper's end", func() bool { return e2etest.Gone(c.Keeper.Instance) })
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
	w.WantLaunches(1)
}

// Invariant 2: with no receipt the claim is fenced, until the operator lifts it with nothing left running.
func TestKilledKeeperFences(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Children: true, Block: true}, fake.Turn{Fix: true})
	bot := w.Telegram()
	owner := w.Start("once", "--repair")
	tree := w.Launch(1).Tree
	c := w.WantClaim(claims.Running)
	e2etest.Must(0, syscall.Kill(c.Keeper.PID, syscall.SIGKILL))
	owner.Wait(0)
	w.WantClaim(claims.Fenced)
	w.Want(incident.Unrepaired, 1, "fenced")

	w.Fail(w.Captured("invalid-config"))
	e2etest.WantText(t, w.Run("once", "--repair"), "invalid-config")
	next := w.Want(incident.HandedOff, 0, "fenced", "clawtriage debug release "+string(c.ID))
	if !e2etest.Exists(next.PromptPath) || len(next.Commands) == 0 {
		t.Errorf("no handoff behind the fence: %+v", next)
	}
	w.Quiet("once", "--repair")
	w.WantLaunches(1)
	e2etest.WantText(t, bot.Showing("is fenced, so no repair can start").Text, "clawtriage debug release "+string(c.ID))
	if told := strings.Count(strings.Join(bot.Texts(), ""), "is fenced, so no repair can start"); told != 1 {
		t.Errorf("the fence was told %d times: %q", told, bot.Texts())
	}

	e2etest.WantText(t, w.Start("debug", "release", string(c.ID)).Wait(1), "alive")
	w.Release(1)
	e2etest.Write(w.Fake("children-exit"), "")
	w.Await("the survivors' end", func() bool { return e2etest.Gone(tree...) })
	e2etest.WantText(t, w.Run("debug", "release", string(c.ID)), "reclaimed", "operator")
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
}

// Invariants 2 and 4: a signal ends the tree and the claim in good order, and the attempt stays counted.
func TestSignalStopsTheRepair(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			e2etest.SkipIfShort(t, "terminated")
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Stubborn: sig == syscall.SIGTERM, Children: true, Block: true})
			owner := w.Start("once", "--repair")
			tree := w.Launch(1).Tree
			owner.Signal(sig)
			e2etest.WantText(t, owner.Wait(1), "interrupted", "told to stop")
			if !e2etest.Gone(tree...) {
				t.Error("a process of the tree survived")
			}
			w.WantClaim(claims.Released)
			w.Run("once", "--repair")
			w.Want(incident.Unrepaired, 1)
			w.WantLaunches(1)
		})
	}
}

// Invariant 2: the time limit ends the tree, and the proof ends the claim.
func TestAgentRunsOutOfTime(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true})
	w.Configure(map[string]any{"repair.timeoutSec": 0.3})
	w.Run("once", "--repair")
	w.Want(incident.Unrepaired, 1, "ran out of time")
	w.WantClaim(claims.Released)
}

// The keeper keeps the time limit, which an owner that is suspended cannot.
func TestTimeLimitHoldsWhileTheOwnerIsStopped(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Stubborn: true, Children: true, Block: true})
	w.Configure(map[string]any{"repair.timeoutSec": 3})
	owner := w.Start("once", "--repair")
	tree := w.Launch(1).Tree
	owner.Signal(syscall.SIGSTOP)
	w.Await("the end of the agent's tree", func() bool { return e2etest.Gone(tree...) })
	owner.Signal(syscall.SIGCONT)
	owner.Wait(0)
	w.Want(incident.Unrepaired, 1, "ran out of time")
	w.WantClaim(claims.Released)
	w.WantLaunches(1)
}
