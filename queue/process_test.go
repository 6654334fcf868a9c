package queue

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	roleVariable = "QUEUE_TEST_ROLE"
	rounds       = 20
)

// TestMain lets the test binary stand in for another process that shares a queue.
func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := work(New[job](os.Args[1], 1), role); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func work(q *Queue[job], role string) error {
	count := func(j *job, _ bool) error { j.N++; j.Done = j.N%2 == 0; return nil }
	if role == "hold" {
		hold, err := q.Take("a")
		if err != nil {
			return err
		}
		fmt.Println("ready")
		_, err = io.Copy(io.Discard, os.Stdin)
		return errors.Join(err, hold.Release())
	}
	fmt.Println("ready")
	witness := filepath.Join(q.dir, "witness") // a second holder would find it there
	for done := 0; done < rounds || role == "churn"; {
		hold, err := q.Take("a")
		if errors.Is(err, ErrHeld) {
			continue
		}
		if err != nil {
			return err
		}
		if role == "contend" {
			err = os.Mkdir(witness, 0o700)
		}
		_, heldErr := q.Update("a", count)
		if err := errors.Join(err, heldErr, os.RemoveAll(witness), hold.Release()); err != nil {
			return err
		}
		if _, err := q.Update("a", count); err != nil {
			return err
		}
		done++
	}
	return nil
}

func start(t *testing.T, q *Queue[job], role string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	ok(t, err)
	cmd := exec.CommandContext(t.Context(), self, q.dir)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	_, err = cmd.StdinPipe()
	ok(t, err)
	out, err := cmd.StdoutPipe()
	ok(t, err)
	ok(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	ok(t, err)
	return cmd
}

func kill(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	ok(t, cmd.Process.Kill())
	if cmd.Wait() == nil {
		t.Fatal("the worker had already finished")
	}
}

func TestKilledWorkerIsRecovered(t *testing.T) {
	q := newQueue(t)
	put(t, q, "a", job{})
	worker := start(t, q, "hold")
	if _, err := q.Take("a"); !errors.Is(err, ErrHeld) || !q.Held("a") {
		t.Fatalf("took a held item: %v", err)
	}
	put(t, q, "a", job{N: 1, Done: true})
	wantFiles(t, q.dir, "lock", "locks/a.lock", "working/a.json")

	kill(t, worker)
	if q.Held("a") {
		t.Fatal("a dead worker holds the item")
	}
	put(t, q, "a", job{N: 2})
	hold, err := q.Take("a")
	ok(t, err)
	if !hold.Recovered {
		t.Error("the death went unnoticed")
	}
	ok(t, hold.Release())
	wantFiles(t, q.dir, "lock", "open/a.json")
}

func TestContendingProcesses(t *testing.T) {
	const workers = 4
	q := newQueue(t)
	put(t, q, "a", job{})
	exits := make(chan error, workers)
	for range workers {
		worker := start(t, q, "contend")
		go func() { exits <- worker.Wait() }()
	}
	for len(exits) < workers {
		if items, err := q.List(); err != nil || len(items) != 1 {
			t.Fatalf("a moving item was listed as %v, %v", items, err)
		}
	}
	for range workers {
		ok(t, <-exits)
	}
	if j, err := q.Get("a"); err != nil || j.N != 2*workers*rounds {
		t.Errorf("updates were lost: %v, %v", j, err)
	}
	wantFiles(t, q.dir, "lock", "settled/a.json")
}

func TestKillAtAnyMoment(t *testing.T) {
	q := newQueue(t)
	put(t, q, "a", job{})
	for range 8 {
		before, err := q.Get("a")
		ok(t, err)
		worker := start(t, q, "churn")
		for now := before; now == before; {
			now, err = q.Get("a")
			ok(t, err)
		}
		kill(t, worker)
		if items, err := q.List(); err != nil || len(items) != 1 || items[0].N <= before.N {
			t.Fatalf("after a kill the queue has %v, %v", items, err)
		}
	}
}
