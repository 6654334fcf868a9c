//go:build crash && linux

package main

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

var (
	soakKills = flag.Int("soak.kills", 30, "how many processes the soak kills")
	soakSeed  = flag.Uint64("soak.seed", 1, "seeds the soak's choice of victims and moments")
)

// Invariants 1 and 2: whoever is killed and whenever, no two trees work in one folder.
func TestSoak(t *testing.T) {
	t.Parallel()
	const contenders = 16
	w, random := e2etest.New(t), rand.New(rand.NewPCG(*soakSeed, 0))
	w.ScriptOthers(fake.Turn{Stubborn: true, Children: true, Run: [][]string{{e2etest.Must(exec.LookPath("sleep")), "0.05"}}})
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	for range contenders {
		wg.Go(func() { contend(ctx, w) })
	}

	var owners, keepers, fences int
	defer func() {
		if t.Failed() {
			t.Logf("after %d kills, the open claims are %+v", owners+keepers, openClaims(w))
		}
	}()
	for owners+keepers < *soakKills && !t.Failed() {
		// Waiting for a phase spreads the kills over a claim's life, however slow the machine is.
		phase, before := random.IntN(3), w.Launches()
		w.Await("a claim to disturb", func() bool {
			return slices.ContainsFunc(openClaims(w), func(c claims.Claim) bool {
				if c.State == claims.Fenced {
					lift(w, c)
					fences++
					return false
				}
				return !e2etest.Gone(c.Owner.Instance) && []bool{true, c.State == claims.Running, e2etest.Exists(w.TurnFile(before+1, "taken"))}[phase]
			})
		})
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		victims := random.IntN(6) // the owner in four of six, the keeper in three
		for _, c := range openClaims(w) {
			if victims < 4 && c.State != claims.Fenced && kill(c.Owner.Instance) {
				owners++
			}
			if victims > 2 && kill(c.Keeper.Instance) {
				keepers++
			}
		}
		wantNoOverlap(w)
	}

	stop()
	wg.Wait()
	store := e2etest.Must(home.Open(w.Env)).Claims
	w.Await("every claim's end", func() bool {
		e2etest.Must(store.Reclaim(t.Context()))
		open := openClaims(w)
		for _, c := range open {
			if c.State == claims.Fenced {
				lift(w, c)
				fences++
			}
		}
		return len(open) == 0
	})
	w.Await("every process's end", func() bool { return len(survivors(w)) == 0 })
	wantNoOverlap(w)
	w.Run("debug", "check")
	if w.Launches() == 0 {
		t.Error("no agent ran, so the witness saw nothing")
	}
	t.Logf("seed %d: killed %d owners and %d keepers; %d claims, %d agent trees, %d fences lifted",
		*soakSeed, owners, keepers, len(w.Claims()), w.Launches(), fences)
}

// contend runs one short task after another in the folder that all contenders share.
func contend(ctx context.Context, w *e2etest.World) {
	for ctx.Err() == nil {
		cmd := exec.CommandContext(ctx, w.Bin("clawtriage"), "auto", "do some work", "--turns=2")
		cmd.Env, cmd.Dir = w.Env, w.Home()
		// Capped, paused by a fence and killed are all expected. A panic exits 2.
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() > 1 {
			w.T.Errorf("a contender exited %d:\n%s", cmd.ProcessState.ExitCode(), out)
		}
		time.Sleep(25 * e2etest.Poll) // or sixteen would spin against a fence
	}
}

func wantNoOverlap(w *e2etest.World) {
	w.T.Helper()
	if overlaps, _ := os.ReadDir(w.Fake("overlaps")); len(overlaps) > 0 {
		w.T.Fatalf("%d agents started beside an earlier tree\n%s", len(overlaps), w.Run("debug", "claims"))
	}
}

func openClaims(w *e2etest.World) (open []claims.Claim) {
	for _, c := range e2etest.Must(e2etest.Must(home.Open(w.Env)).Claims.List(w.T.Context(), time.Now())) {
		if c.State.Open() {
			open = append(open, c)
		}
	}
	return open
}

// survivors lists the live processes that were started in this world.
func survivors(w *e2etest.World) []int { return e2etest.Must(boot.Carrying("FAKE_STAGE", w.Dir)) }

// lift does what an operator would: ask for the release, and when it is refused, end what is left of the tree.
func lift(w *e2etest.World, c claims.Claim) {
	w.T.Helper()
	w.Await("the release of "+string(c.ID), func() bool {
		p := w.Start("debug", "release", string(c.ID))
		if p.Cmd.Wait() == nil {
			return true
		}
		e2etest.WantText(w.T, p.Output(), "alive")
		for _, pid := range e2etest.Must(boot.Carrying(claims.MarkerEnv, string(c.ID))) {
			if survivor, err := boot.Of(pid); err == nil {
				kill(survivor)
			}
		}
		return false
	})
}

// kill sends SIGKILL to that very process, and reports whether it was alive.
func kill(victim boot.Instance) bool {
	if victim.PID == 0 {
		return false
	}
	p := e2etest.Must(os.FindProcess(victim.PID)) // pins the PID
	defer func() { _ = p.Release() }()
	return !e2etest.Gone(victim) && p.Kill() == nil
}
