//go:build unix

package keeper

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
)

var (
	ctx     = context.Background()
	request = claims.Request{Installation: "main"}
	self    = must(os.Executable())
)

func must[T any](v T, err error) T {
	ok(err)
	return v
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 2 && os.Args[1] == "play" {
		play(os.Args[2], os.Args[3:])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func role(name string, args ...string) Spec {
	return Spec{Path: self, Args: append([]string{"play", name}, args...)}
}

func sh(script string, args ...string) Spec {
	return Spec{Path: "/bin/sh", Args: append([]string{"-c", script, "sh"}, args...)}
}

// play is this binary as a process under test. Those that linger print their
// PID once they are ready, and exit unaided in the end, should a test fail.
func play(name string, args []string) {
	linger := func(pids ...any) {
		fmt.Println(append(pids, os.Getpid())...)
		time.Sleep(time.Minute)
	}
	escapee := func(name string) string {
		cmd := exec.Command(self, "play", name)
		cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setsid: true}, os.Stdout
		out := must(cmd.StdoutPipe())
		ok(cmd.Start())
		return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
	}
	switch name {
	case "idle":
		linger()
	case "deaf":
		signal.Ignore(syscall.SIGTERM)
		linger()
	case "forks": // the middle of a double fork
		fmt.Println(escapee("deaf"))
	case "spawns-and-exits":
		fmt.Println(escapee(args[0]))
	case "escapes":
		stopped := escapee("idle")
		ok(syscall.Kill(must(strconv.Atoi(stopped)), syscall.SIGSTOP))
		linger(escapee("idle"), escapee("deaf"), escapee("forks"), stopped)
	case "owner":
		lease := must(claims.Open(args[0], claims.Options{}).Acquire(ctx, request))
		ok(lease.CountAttempt(ctx))
		spec := role("escapes")
		spec.Stdout, spec.Grace = io.MultiWriter(os.Stdout), 50*time.Millisecond
		must(Run(ctx, lease, spec))
	case "replaced":
		ok(os.Remove(self))
		spec := sh("echo kept")
		spec.Stdout = os.Stdout
		must(Run(ctx, nil, spec))
	}
}

func newLease(t testing.TB) (*claims.Store, *claims.Lease) {
	store := claims.Open(t.TempDir(), claims.Options{})
	return store, must(store.Acquire(ctx, request))
}

// startReady returns once the program has printed a line of PIDs.
func startReady(ctx context.Context, t *testing.T, lease *claims.Lease, spec Spec) (*Tree, []boot.Instance) {
	r, w := io.Pipe()
	spec.Stdout = w
	tree := must(Start(ctx, lease, spec))
	processes := readProcesses(t, r)
	go func() { _, _ = io.Copy(io.Discard, r) }()
	t.Cleanup(func() { _ = w.Close() })
	return tree, processes
}

func readProcesses(t *testing.T, r io.Reader) (processes []boot.Instance) {
	for field := range strings.FieldsSeq(must(bufio.NewReader(r).ReadString('\n'))) {
		processes = append(processes, must(boot.Of(must(strconv.Atoi(field)))))
	}
	t.Cleanup(func() { kill(processes...) })
	return processes
}

func alive(p boot.Instance) bool {
	liveness, _ := p.Liveness()
	return liveness != boot.Dead
}

func kill(processes ...boot.Instance) {
	for _, p := range processes {
		if alive(p) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
}

func wantGone(t *testing.T, processes []boot.Instance) {
	t.Helper()
	for _, p := range processes {
		if alive(p) {
			t.Errorf("pid %d survived", p.PID)
		}
	}
}

// until waits for what has no event to wait on: the end of another's child.
func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
