//go:build unix

package keeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
)

func TestProgramGetsWhatItWasGiven(t *testing.T) {
	_, lease := newLease(t)
	var stdout, stderr bytes.Buffer
	spec := sh(`read -r line; printf '%s|' "$line" "$1" "$ONLY" "$HOME" "$CLAWTRIAGE_CLAIM" "$(pwd -P)"; echo oops >&2; exit 7`, "caf\xe9 $x")
	spec.Dir = must(filepath.EvalSymlinks(t.TempDir()))
	spec.Env = []string{"ONLY=this", claims.MarkerEnv + "=outer"}
	spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader("input\n"), &stdout, &stderr
	got := must(Run(ctx, lease, spec))
	if want := fmt.Sprintf("input|caf\xe9 $x|this||%s|%s|", lease.ID(), spec.Dir); stdout.String() != want || stderr.String() != "oops\n" {
		t.Errorf("stdout %q, want %q; stderr %q", &stdout, want, &stderr)
	}
	if got.Proof == claims.ProofNone || got != (Result{ExitCode: 7, Proof: lease.Claim().Proof}) {
		t.Errorf("%+v", got)
	}
	// A further turn under the same claim.
	if got := must(Run(ctx, lease, sh("kill -KILL 0"))); got.ExitCode != -1 || got.Signal != "SIGKILL" {
		t.Errorf("a program that kills its own group: %+v", got)
	}
	ok(lease.Release(ctx, "done"))
}

func TestNothingOfTheKeeperLeaks(t *testing.T) {
	t.Setenv("INHERITED", "not with an empty Env")
	var out bytes.Buffer
	must(Run(ctx, nil, Spec{Path: "env", Env: []string{}, Stdout: &out}))
	spec := sh(`for fd in 3 4; do (: >&$fd) 2>/dev/null && echo "fd $fd"; done`)
	spec.Stdout = &out
	if must(Run(ctx, nil, spec)); out.Len() > 0 {
		t.Errorf("leaked: %s", &out)
	}
}

// Invariant 3: the program finds its keeper already on record, and does not
// start if that cannot be written.
func TestLaunchIsDurableFirst(t *testing.T) {
	dir := t.TempDir()
	store := claims.Open(dir, claims.Options{})
	lease := must(store.Acquire(ctx, request))
	db := filepath.Join(dir, "claims.db")
	if got := must(Run(ctx, lease, sh(`grep -q "keeper is pid $PPID" "$1"`, db))); got.ExitCode != 0 {
		t.Errorf("the keeper was not on record: %+v", got)
	}
	ok(os.Truncate(db, 0))
	ran := filepath.Join(dir, "ran")
	if _, err := Start(ctx, lease, sh(`: >"$1"`, ran)); !errors.Is(err, claims.ErrDamaged) {
		t.Errorf("Start = %v", err)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the program ran")
	}
}

func TestFailureToStartDoesNotFence(t *testing.T) {
	_, lease := newLease(t)
	text := filepath.Join(t.TempDir(), "text")
	ok(os.WriteFile(text, nil, 0o600))
	for want, spec := range map[error]Spec{
		exec.ErrNotFound: {Path: "no-such-program-anywhere"},
		fs.ErrNotExist:   {Path: text + ".missing"},
		fs.ErrPermission: {Path: text},
		syscall.ENOENT:   {Path: "/bin/sh", Dir: text + ".missing"},
	} {
		if _, err := Start(ctx, lease, spec); !errors.Is(err, want) || errors.Is(err, ErrUnproven) {
			t.Errorf("%+v: got %v, want %v", spec, err, want)
		}
	}
	ok(lease.Release(ctx, "done"))
}

// Invariant 2: wherever in the handshake a cancellation lands, it ends in proof.
func TestCancellationNeverFences(t *testing.T) {
	_, lease := newLease(t)
	for wait := time.Duration(0); wait < 30*time.Millisecond; wait += 2 * time.Millisecond {
		brief, cancel := context.WithTimeout(ctx, wait)
		got, err := Run(brief, lease, Spec{Path: "sleep", Args: []string{"60"}})
		cancel()
		if errors.Is(err, ErrUnproven) || !errors.Is(err, context.DeadlineExceeded) && !got.Stopped {
			t.Fatalf("after %v: %+v, %v", wait, got, err)
		}
	}
	ok(lease.Release(ctx, "done"))
}

func TestStopSignal(t *testing.T) {
	for _, how := range []string{"cancel", "signal the keeper"} {
		_, lease := newLease(t)
		ctx, cancel := context.WithCancel(ctx)
		spec := sh(`trap 'exit 9' INT; sleep 60 & echo $! $$; wait`)
		spec.StopSignal = syscall.SIGINT
		tree, processes := startReady(ctx, t, lease, spec)
		if how == "cancel" {
			cancel()
		} else {
			ok(syscall.Kill(lease.Claim().Keeper.PID, syscall.SIGTERM))
		}
		got := must(tree.Wait())
		if got.ExitCode != 9 || !got.Stopped || got.Forced || got.Leftovers != 1 || tree.PID() != processes[1].PID {
			t.Errorf("%s: %+v", how, got)
		}
		wantGone(t, processes)
		cancel()
	}
}

func TestForegroundSharesTheCallersGroup(t *testing.T) {
	_, lease := newLease(t)
	for _, foreground := range []bool{false, true} {
		r, w := io.Pipe()
		spec := sh(`echo $$; read -r _`)
		spec.Foreground, spec.Stdin = foreground, r
		tree, _ := startReady(ctx, t, lease, spec)
		if shared := must(syscall.Getpgid(tree.PID())) == syscall.Getpgrp(); shared != foreground {
			t.Errorf("foreground %v, group shared %v", foreground, shared)
		}
		if foreground { // as Ctrl-C would
			ok(syscall.Kill(lease.Claim().Keeper.PID, syscall.SIGINT))
		}
		must(io.WriteString(w, "\n"))
		if got := must(tree.Wait()); got.Stopped || got.ExitCode != 0 { // with Stdin still open
			t.Errorf("foreground %v: %+v", foreground, got)
		}
		ok(w.Close())
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestOutput(t *testing.T) {
	var out bytes.Buffer
	spec := sh(`echo a; echo b >&2; echo c; head -c 300000 /dev/zero`)
	spec.Stdout, spec.Stderr = &out, &out
	if must(Run(ctx, nil, spec)); out.Len() != 300006 || !strings.HasPrefix(out.String(), "a\nb\nc\n") {
		t.Errorf("%d bytes, beginning %.6q", out.Len(), &out)
	}
	full := writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC })
	spec.Stdout, spec.Stderr = full, full
	if got, err := Run(ctx, nil, spec); !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrUnproven) || got.ExitCode != 0 {
		t.Errorf("with a failing writer: %+v, %v", got, err)
	}
}

// Invariant 2: without its keeper, a tree is not known to be gone.
func TestKilledKeeperFences(t *testing.T) {
	store, lease := newLease(t)
	tree, survivors := startReady(ctx, t, lease, role("escapes"))
	kill(lease.Claim().Keeper.Instance)
	if _, err := tree.Wait(); !errors.Is(err, ErrUnproven) || !errors.Is(err, claims.ErrFenced) || !alive(survivors[0]) {
		t.Fatalf("Wait = %v", err)
	}
	if _, err := Start(ctx, lease, sh(":")); !errors.Is(err, claims.ErrFenced) {
		t.Errorf("Start = %v", err)
	}
	if err := lease.Release(ctx, "done"); !errors.Is(err, claims.ErrFenced) {
		t.Errorf("Release = %v", err)
	}
	_, err := store.Acquire(ctx, request)
	if conflict, is := errors.AsType[*claims.ConflictError](err); !is || conflict.Live() {
		t.Errorf("Acquire = %v", err)
	}
	if _, err := store.Release(ctx, lease.ID()); err == nil || !strings.Contains(err.Error(), fmt.Sprint(tree.PID())) {
		t.Errorf("the operator's release, with survivors: %v", err)
	}
	kill(survivors...)
	for _, p := range survivors {
		until(t, "the survivors are gone", func() bool { return !alive(p) })
	}
	must(store.Release(ctx, lease.ID()))
}

func TestKilledKeeperWithoutALease(t *testing.T) {
	if got, err := Run(ctx, nil, sh(`kill -KILL $PPID`)); !errors.Is(err, ErrUnproven) || got.ExitCode != -1 {
		t.Errorf("%+v, %v", got, err)
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		must(Run(ctx, nil, sh(":")))
	}
}

// lateContext has a deadline, but ends only when it is cancelled, like that of a suspended owner.
type lateContext struct {
	context.Context
	deadline time.Time
}

func (c lateContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestKeeperKeepsTheDeadline(t *testing.T) {
	late, resume := context.WithCancel(ctx)
	defer resume()
	deadline := time.Now().Add(200 * time.Millisecond)
	tree := must(Start(lateContext{late, deadline}, nil, sh("exec sleep 60")))
	for syscall.Kill(tree.PID(), 0) == nil {
		if time.Sleep(5 * time.Millisecond); time.Since(deadline) > 20*time.Second {
			t.Fatal("the program outlived its deadline")
		}
	}
	if time.Now().Before(deadline) {
		t.Error("the program was ended early")
	}
	ended := make(chan Result, 1)
	go func() { ended <- must(tree.Wait()) }()
	select {
	case <-ended:
		t.Error("the end was reported before the context could say why")
	case <-time.After(50 * time.Millisecond):
	}
	resume()
	if got := must(tree.Wait()); !got.Stopped || got.Signal != "SIGTERM" {
		t.Errorf("%+v", got)
	}
}
