// Package keeper runs a program so that its whole process tree can be proven
// gone afterwards, even if the caller is killed.
//
// [Start] re-executes this binary as the program's parent: the keeper. It
// outlives the caller, ends whatever the program left behind, and writes the
// claim's receipt. Every binary that uses it must call [Main] first.
package keeper

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
)

const (
	defaultGrace  = 30 * time.Second
	leftoverGrace = 2 * time.Second  // for what outlives a program that exited unasked
	killLimit     = 10 * time.Second // after which survivors are taken to be unkillable
)

// ErrUnproven means that processes of the tree may still be running. If there
// is a lease, its claim is fenced.
var ErrUnproven = errors.New("the process tree could not be proven gone")

// ErrDied means that the keeper ended without reporting, which says nothing of the program.
var ErrDied = errors.New("died")

// A Spec describes a program. Path, Env, Dir and the streams mean what they do
// in [exec.Command]: a bare name is looked up, and a nil Env is inherited.
type Spec struct {
	Path           string
	Args           []string // without the program's name
	Env            []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StopSignal asks the program to stop; SIGTERM by default. On Windows it
	// is always Ctrl-Break.
	StopSignal syscall.Signal
	// Grace is how long the tree then has before it is killed; 30 s by default.
	Grace time.Duration
	// Foreground keeps the caller's terminal, for an interactive program.
	// Ctrl-C then goes to the program, and the keeper ignores it.
	Foreground bool
}

// A Result says how the tree ended.
type Result struct {
	ExitCode  int    // -1 if a signal ended the program, or its end was not seen
	Signal    string // that signal, such as "SIGKILL"
	Stopped   bool   // the program was asked to stop before it exited
	Forced    bool   // the program or a leftover outlasted its grace and was killed
	Leftovers int    // processes found after the program had exited
	Proof     claims.Proof
}

// Status is the exit code as a shell reports it: 128+n after signal n.
func (r Result) Status() int {
	if r.Signal != "" {
		return 128 + signalNumber(r.Signal)
	}
	return r.ExitCode
}

// A Tree is a running program and all its descendants.
type Tree struct {
	pid  int
	wait func() (Result, error)
}

// PID returns the program's process ID.
func (t *Tree) PID() int { return t.pid }

// Wait returns when the tree is gone and its output has been copied. A non-zero
// exit or a stop is not an error: see the Result. Wait may be called again.
func (t *Tree) Wait() (Result, error) { return t.wait() }

// Run is [Start] and then [Tree.Wait].
func Run(ctx context.Context, lease *claims.Lease, spec Spec) (Result, error) {
	tree, err := Start(ctx, lease, spec)
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	return tree.Wait()
}

// Start runs a program under a keeper. Cancelling ctx, signalling the keeper or
// the caller's death stops the tree. The keeper keeps ctx's deadline itself, so
// that it holds while the caller is suspended; ctx has then ended by the time
// Wait returns. With a lease, the launch is committed first and the tree carries
// the claim's marker; with nil, the cleanup is the same and nothing is recorded.
func Start(ctx context.Context, lease *claims.Lease, spec Spec) (*Tree, error) {
	tree, err := start(ctx, lease, spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Path, err)
	}
	return tree, nil
}

func start(ctx context.Context, lease *claims.Lease, spec Spec) (*Tree, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o, err := newOrder(lease, spec)
	if err != nil {
		return nil, err
	}
	k, err := spawn(ctx, spec, o.Grace)
	if err != nil {
		return nil, fmt.Errorf("run the keeper: %w", err)
	}
	pid, err := k.handshake(ctx, lease, o)
	wait := sync.OnceValues(func() (Result, error) { return k.finish(ctx) })
	if err != nil {
		_ = k.control.Close()
		_, cleanupErr := wait()
		if !k.begun {
			return nil, cmp.Or(ctx.Err(), err)
		}
		return nil, join(cmp.Or(ctx.Err(), err), cleanupErr)
	}
	go func() { _, _ = wait() }() // the launch is settled even if nobody waits
	return &Tree{pid, wait}, nil
}

func newOrder(lease *claims.Lease, spec Spec) (order, error) {
	cmd := exec.Command(spec.Path)
	if cmd.Err != nil {
		return order{}, cmd.Err
	}
	// Otherwise a missing folder is reported as a missing program.
	if _, err := os.Stat(spec.Dir); spec.Dir != "" && err != nil {
		return order{}, fmt.Errorf("working directory: %w", err)
	}
	cmd.Env, cmd.Dir = spec.Env, spec.Dir
	o := order{
		Path: cmd.Path, Args: append(cmd.Args, spec.Args...), Env: cmd.Environ(), Dir: spec.Dir,
		StopSignal: cmp.Or(spec.StopSignal, syscall.SIGTERM), Grace: cmp.Or(spec.Grace, defaultGrace),
		Foreground: spec.Foreground,
	}
	if lease != nil {
		launch, err := lease.NewLaunch()
		if err != nil {
			return order{}, err
		}
		o.Launch = &launch
		o.Env = append(o.Env, claims.MarkerEnv+"="+string(lease.ID()))
	}
	return o, nil
}

// A child is the owner's side of a keeper process.
type child struct {
	cmd              *exec.Cmd
	control, reports *os.File
	decoder          *gob.Decoder
	streams          streams
	begun            bool          // the keeper may have been told to go
	lease            *claims.Lease // set once the launch is committed
}

func spawn(ctx context.Context, spec Spec, grace time.Duration) (_ *child, err error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	k := &child{cmd: exec.CommandContext(ctx, self)}
	k.cmd.Args = []string{os.Args[0], keeperArg}
	// The end of ctx closes the control pipe, just as the owner's death would. A
	// keeper that still runs after all its own time limits is stuck, and is killed.
	k.cmd.Cancel = func() error { return k.control.Close() }
	k.cmd.WaitDelay = grace + 2*killLimit
	k.cmd.Env = append(os.Environ(), "GOMAXPROCS=1") // it only waits, and starts a fifth sooner; the program gets spec.Env
	defer func() {
		closeAll(k.streams.theirs)
		if err != nil {
			closeAll(k.streams.ours)
		}
	}()
	var control, reports *os.File
	if control, k.control, err = k.streams.pipeTo(); err != nil {
		return nil, err
	}
	if reports, k.reports, err = k.streams.pipeFrom(); err != nil {
		return nil, err
	}
	k.decoder = gob.NewDecoder(k.reports)
	if err := errors.Join(k.streams.connect(k.cmd, spec), detach(k.cmd, spec.Foreground, control, reports)); err != nil {
		return nil, err
	}
	return k, k.cmd.Start()
}

func (k *child) handshake(ctx context.Context, lease *claims.Lease, o order) (pid int, err error) {
	if deadline, ok := ctx.Deadline(); ok {
		o.Limit = max(time.Until(deadline), time.Nanosecond) // a duration, as the wall clock may be set
	}
	orders := gob.NewEncoder(k.control)
	if err := orders.Encode(o); err != nil {
		return 0, k.died()
	}
	if _, err := k.receive(); err != nil {
		return 0, err
	}
	if lease != nil {
		keeper, err := boot.Of(k.cmd.Process.Pid)
		if err != nil {
			return 0, err
		}
		if err := lease.Begin(ctx, *o.Launch, keeper); err != nil {
			return 0, err
		}
	}
	k.begun, k.lease = true, lease
	o.crashPoint("before go")
	if err := orders.Encode(true); err != nil {
		return 0, k.died()
	}
	o.crashPoint("after go")
	started, err := k.receive()
	return started.PID, err
}

func (k *child) died() error {
	return fmt.Errorf("the keeper, pid %d, %w", k.cmd.Process.Pid, ErrDied)
}

func (k *child) receive() (report, error) {
	var r report
	if err := k.decoder.Decode(&r); err != nil {
		return report{Result: Result{ExitCode: -1}}, k.died()
	}
	return r, r.err()
}

// finish waits for the keeper and settles the launch.
func (k *child) finish(ctx context.Context) (Result, error) {
	last, unproven := k.receive()
	_ = k.cmd.Wait() // the report and the receipt say all that matters
	if last.Expired {
		<-ctx.Done() // it is due, but after a suspension its timer may run later than we do
	}
	var storeErr error
	if k.lease != nil {
		// Only the receipt counts, whatever the keeper said or failed to say.
		last.Result.Proof, storeErr = k.lease.End(ctx)
		if errors.Is(storeErr, claims.ErrFenced) {
			unproven, storeErr = join(unproven, storeErr), nil
		} else if storeErr == nil && last.Result.Proof != claims.ProofNone && unproven != nil {
			unproven, storeErr = nil, fmt.Errorf("the tree is gone, but its exit status is lost: %w", unproven)
		}
	}
	outputErr := k.streams.drain(unproven == nil)
	if unproven != nil {
		unproven = fmt.Errorf("%w: %w", ErrUnproven, unproven)
	}
	return last.Result, join(unproven, join(storeErr, outputErr))
}

// join is errors.Join on one line.
func join(a, b error) error {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return fmt.Errorf("%w; %w", a, b)
}
