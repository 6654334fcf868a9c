package keeper

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
)

func wantNoMarker(t *testing.T, id claims.ID) {
	t.Helper()
	if pids := must(boot.Carrying(claims.MarkerEnv, string(id))); len(pids) > 0 {
		t.Errorf("survivors: %v", pids)
	}
}

// Invariant 1: children that call setsid, fork twice, ignore SIGTERM or are
// stopped end with the tree, with or without a claim.
func TestEscapeesAreGone(t *testing.T) {
	_, lease := newLease(t)
	for _, lease := range []*claims.Lease{lease, nil} {
		ctx, cancel := context.WithCancel(ctx)
		spec := role("escapes")
		spec.Grace = 300 * time.Millisecond
		tree, processes := startReady(ctx, t, lease, spec)
		cancel()
		if got := must(tree.Wait()); got.Signal != "SIGTERM" || !got.Stopped || !got.Forced || got.Proof != claims.ProofStrong {
			t.Errorf("%+v", got)
		}
		wantGone(t, processes)
	}
	ok(lease.Release(ctx, "done"))
}

func TestDeafProgramIsKilled(t *testing.T) {
	ctx, cancel := context.WithCancel(ctx)
	spec := role("deaf")
	spec.Grace = time.Millisecond
	tree, _ := startReady(ctx, t, nil, spec)
	cancel()
	if got := must(tree.Wait()); got != (Result{ExitCode: -1, Signal: "SIGKILL", Stopped: true, Forced: true, Proof: claims.ProofStrong}) {
		t.Errorf("%+v", got)
	}
}

// Invariant 1: what a program leaves behind is asked first, and then killed.
func TestLeftovers(t *testing.T) {
	for leftover, grace := range map[string]time.Duration{"idle": 0, "deaf": 50 * time.Millisecond} {
		_, lease := newLease(t)
		spec := role("spawns-and-exits", leftover)
		spec.Grace, spec.Stdout = grace, new(bytes.Buffer) // the leftover holds this pipe
		if got := must(Run(ctx, lease, spec)); got != (Result{Forced: leftover == "deaf", Leftovers: 1, Proof: claims.ProofStrong}) {
			t.Errorf("%s: %+v", leftover, got)
		}
		wantNoMarker(t, lease.ID())
	}
}

// Invariant 1: a process that keeps forking and exiting is caught.
func TestMovingTarget(t *testing.T) {
	dir := t.TempDir() // its removal ends the chain, should the keeper not
	const hop = `trap '' TERM; [ -d "$2" ] && sh -c "$1" sh "$1" "$2" &`
	spec := sh(hop, hop, dir)
	spec.Grace = 50 * time.Millisecond
	if got := must(Run(ctx, nil, spec)); !got.Forced || got.Proof != claims.ProofStrong {
		t.Errorf("%+v", got)
	}
}

func startOwner(t *testing.T, dir string) (*exec.Cmd, *os.File) {
	owner := exec.Command(self, "play", "owner", dir)
	r, w, err := os.Pipe()
	ok(err)
	owner.Stdout, owner.Stderr = w, os.Stderr
	ok(owner.Start())
	ok(w.Close())
	t.Cleanup(func() { _, _, _ = owner.Process.Kill(), owner.Wait(), r.Close() })
	return owner, r
}

// settled reclaims until no claim is being worked on, and returns the claims.
func settled(t *testing.T, store *claims.Store) (list []claims.Claim) {
	until(t, "the claim settles", func() bool {
		must(store.Reclaim(ctx))
		list = must(store.List(ctx, time.Time{}))
		return len(list) == 0 || !list[0].State.Open() || list[0].State == claims.Fenced
	})
	ok(store.Check(ctx))
	return list
}

// Invariants 1, 2 and 4. The keeper's last report meets a broken pipe, and the
// owner stays a zombie throughout.
func TestKilledOwnerIsReclaimed(t *testing.T) {
	dir := t.TempDir()
	owner, out := startOwner(t, dir)
	processes := readProcesses(t, out)
	ok(owner.Process.Kill())
	c := settled(t, claims.Open(dir, claims.Options{RequireProof: true}))[0]
	if c.State != claims.Reclaimed || c.Proof != claims.ProofStrong || c.Attempts != 1 || c.Emptied.Before(c.Attempted) {
		t.Errorf("%+v", c)
	}
	wantGone(t, processes)
}

// Invariants 2 and 3: an owner killed at any step leaves no fence and no survivor.
func TestOwnerKilledAtAnyMoment(t *testing.T) {
	for wait := time.Duration(0); wait < 40*time.Millisecond; wait += 2 * time.Millisecond {
		dir := t.TempDir()
		owner, _ := startOwner(t, dir)
		time.Sleep(wait)
		_, _ = owner.Process.Kill(), owner.Wait()
		for _, c := range settled(t, claims.Open(dir, claims.Options{})) {
			if c.State != claims.Reclaimed || c.Keeper.PID != 0 && c.Attempts != 1 {
				t.Errorf("killed after %v: %+v", wait, c)
			}
			wantNoMarker(t, c.ID)
		}
	}
}

func TestBinaryRemovedFromDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "copy")
	ok(exec.Command("cp", self, path).Run())
	if out, err := exec.Command(path, "play", "replaced").CombinedOutput(); string(out) != "kept\n" {
		t.Errorf("%s, %v", out, err)
	}
}

func TestScanFindsChildren(t *testing.T) {
	ctx, cancel := context.WithCancel(ctx)
	tree, processes := startReady(ctx, t, nil, sh(`sleep 60 & echo $!; wait`))
	if got := scanChildren()[tree.PID()]; !slices.Equal(got, []int{processes[0].PID}) {
		t.Errorf("got %v, want %d", got, processes[0].PID)
	}
	cancel()
	must(tree.Wait())
}
