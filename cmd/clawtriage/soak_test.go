//go:build crash && linux

package main

import (
	"context"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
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
	w, random := newWorld(t), rand.New(rand.NewPCG(*soakSeed, 0))
	w.scriptOthers(turn{Stubborn: true, Children: true, Run: [][]string{{must(exec.LookPath("sleep")), "0.05"}}})
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	for range contenders {
		wg.Go(func() { w.contend(ctx) })
	}

	var owners, keepers, fences int
	defer func() {
		if t.Failed() {
			t.Logf("after %d kills, the open claims are %+v", owners+keepers, w.openClaims())
		}
	}()
	for owners+keepers < *soakKills && !t.Failed() {
		// Waiting for a phase spreads the kills over a claim's life, however slow the machine is.
		phase, before := random.IntN(3), w.launches()
		w.await("a claim to disturb", func() bool {
			return slices.ContainsFunc(w.openClaims(), func(c claims.Claim) bool {
				if c.State == claims.Fenced {
					w.lift(c)
					fences++
					return false
				}
				return !gone(c.Owner.Instance) && []bool{true, c.State == claims.Running, exists(w.turnFile(before+1, "taken"))}[phase]
			})
		})
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		victims := random.IntN(6) // the owner in four of six, the keeper in three
		for _, c := range w.openClaims() {
			if victims < 4 && c.State != claims.Fenced && kill(c.Owner.Instance) {
				owners++
			}
			if victims > 2 && kill(c.Keeper.Instance) {
				keepers++
			}
		}
		w.wantNoOverlap()
	}

	stop()
	wg.Wait()
	store := must(home.Open(w.env)).Claims
	w.await("every claim's end", func() bool {
		must(store.Reclaim(t.Context()))
		open := w.openClaims()
		for _, c := range open {
			if c.State == claims.Fenced {
				w.lift(c)
				fences++
			}
		}
		return len(open) == 0
	})
	w.await("every process's end", func() bool { return len(w.survivors()) == 0 })
	w.wantNoOverlap()
	w.run("debug", "check")
	if w.launches() == 0 {
		t.Error("no agent ran, so the witness saw nothing")
	}
	t.Logf("seed %d: killed %d owners and %d keepers; %d claims, %d agent trees, %d fences lifted",
		*soakSeed, owners, keepers, len(w.claims()), w.launches(), fences)
}

// contend runs one short task after another in the folder that all contenders share.
func (w *world) contend(ctx context.Context) {
	for ctx.Err() == nil {
		cmd := exec.CommandContext(ctx, w.bin("clawtriage"), "auto", "do some work", "--turns=2")
		cmd.Env, cmd.Dir = w.env, w.home()
		// Capped, paused by a fence and killed are all expected. A panic exits 2.
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() > 1 {
			w.t.Errorf("a contender exited %d:\n%s", cmd.ProcessState.ExitCode(), out)
		}
		time.Sleep(25 * poll) // or sixteen would spin against a fence
	}
}

// scriptOthers says what an agent's run does if it has no script of its own.
func (w *world) scriptOthers(script turn) {
	write(w.fake("other-turns"), string(must(json.Marshal(script))))
}

func (w *world) launches() int { return len(must(filepath.Glob(w.fake("turn-*.taken")))) }

func (w *world) wantNoOverlap() {
	w.t.Helper()
	if overlaps, _ := os.ReadDir(w.fake("overlaps")); len(overlaps) > 0 {
		w.t.Fatalf("%d agents started beside an earlier tree\n%s", len(overlaps), w.run("debug", "claims"))
	}
}

func (w *world) openClaims() (open []claims.Claim) {
	for _, c := range must(must(home.Open(w.env)).Claims.List(w.t.Context(), time.Now())) {
		if c.State.Open() {
			open = append(open, c)
		}
	}
	return open
}

// survivors lists the live processes that were started in this world.
func (w *world) survivors() []int { return must(boot.Carrying("FAKE_STAGE", w.dir)) }

// lift does what an operator would: ask for the release, and when it is refused, end what is left of the tree.
func (w *world) lift(c claims.Claim) {
	w.t.Helper()
	w.await("the release of "+string(c.ID), func() bool {
		p := w.start("debug", "release", string(c.ID))
		if p.cmd.Wait() == nil {
			return true
		}
		wantText(w.t, p.output(), "alive")
		for _, pid := range must(boot.Carrying(claims.MarkerEnv, string(c.ID))) {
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
	p := must(os.FindProcess(victim.PID)) // pins the PID
	defer func() { _ = p.Release() }()
	return !gone(victim) && p.Kill() == nil
}
