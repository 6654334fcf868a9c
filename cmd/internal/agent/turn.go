package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// Turn describes one run of an agent, from prompt to end.
type Turn struct {
	Agent  Agent
	Prompt string
	// Dir is the agent's working folder; empty means ours. A driver gets it absolute.
	Dir string
	// Env is the agent's environment; nil means ours.
	Env osutil.Env
	// Grant, if nil, leaves the agent its own permissions. A resumed turn
	// needs it again.
	Grant *Grant
	// Guard, if set, decides each tool call before it runs, and a call that it
	// allows needs no further permission. With a Grant too, a call needs both.
	Guard *guard.Policy
	// Resume is the conversation to continue, from an earlier Result.
	Resume string
	// Prior is the sum of that conversation's earlier turns. Codex reports only
	// a running total, from which this is taken.
	Prior Usage
	// Timeout limits the turn; zero means no limit. Grace is how long a
	// stopped agent has before it is killed.
	Timeout, Grace time.Duration
	// Stall is how long the turn may show no progress, and ToolStall how long
	// while a tool call is open. Zero means the default.
	Stall, ToolStall time.Duration
	// MaxCostUSD stops the turn once its known cost reaches it; zero means no cap.
	MaxCostUSD float64
	Redactor   *redact.Redactor
	// Log receives the events as JSON lines, about 1 MiB at most.
	Log io.Writer
	// OnEvent is called for one event at a time. The agent waits while it runs.
	OnEvent func(Event)

	// The rest is read by Supervise alone.

	// Veto is asked about each result that needs a post-mortem; true prevents it.
	Veto func(Result) bool
	// OnTurn is called after the turn and after each probe.
	OnTurn func(Supervised)

	gate *Gate // Run's way to the Guard, or nil
}

// Gate is a driver's way to the Guard. It is nil if the turn has none.
func (t Turn) Gate() *Gate { return t.gate }

// limit applies the turn's Timeout.
func (t Turn) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.Timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, t.Timeout, &stop{TimedOut, "stopped at the time limit of " + t.Timeout.String()})
}

// Run runs a turn under the keeper and judges it. Cancelling ctx ends the turn
// as OperatorAborted, and its deadline as TimedOut. A stall or the cost cap ends
// it as SystemAborted.
//
// A turn that went badly is a Result, not an error. Run fails only if the agent
// could not be launched, which leaves the Result empty, or if its cleanup was
// not proven (keeper.ErrUnproven) or not recorded, which does not. ErrUnguarded
// comes before the launch or with the Result of a stopped turn.
func Run(ctx context.Context, lease *claims.Lease, t Turn) (Result, error) {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	noExit := keeper.Result{ExitCode: -1}
	t.gate = newGate(ctx, t)
	defer t.gate.close()
	spec, out, err := t.prepare()
	if stoppedBeforeLaunch(ctx, err) {
		return newStream(t, Launch{}).finish(noExit, stopOf(ctx)), nil
	} else if err != nil {
		return Result{}, t.launchError(err)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	out.abort = abort
	t.gate.open(out)
	if client := out.launch.Client; client != nil {
		client.Begin(out)
		defer client.End()
	}
	tree, err := keeper.Start(ctx, lease, spec)
	switch {
	case stoppedBeforeLaunch(ctx, err):
		return out.finish(noExit, stopOf(ctx)), nil
	case errors.Is(err, keeper.ErrUnproven):
		return out.finish(noExit, stopOf(ctx)), t.launchError(err)
	case err != nil:
		return Result{}, t.launchError(err)
	}
	go out.watch(ctx, tree.PID())
	exit, err := tree.Wait()
	t.gate.close()
	result := out.finish(exit, stopOf(ctx))
	return result, errors.Join(err, t.gate.unguardedError(result))
}

func (t Turn) launchError(err error) error {
	return fmt.Errorf("cannot launch %s: %w", t.Agent.Name.Title(), err)
}

func (t Turn) prepare() (keeper.Spec, *Stream, error) {
	if t.Agent.Driver == nil {
		return keeper.Spec{}, nil, unknown(string(t.Agent.Name), supervised())
	}
	if t.Resume != "" && !ConversationID.MatchString(t.Resume) {
		return keeper.Spec{}, nil, fmt.Errorf("%q is not a conversation id", t.Resume)
	}
	dir, err := filepath.Abs(t.Dir)
	if err != nil {
		return keeper.Spec{}, nil, err
	}
	// OpenCode believes PWD over its real folder. Of the entries for one name, the last counts.
	t.Dir, t.Env = dir, slices.Concat(inherit(t.Env), []string{"PWD=" + dir})
	if t.gate != nil {
		t.gate.Turn = t
	}
	l, err := t.Agent.Driver.Launch(t)
	if err != nil {
		return keeper.Spec{}, nil, err
	}
	out := newStream(t, l)
	return keeper.Spec{
		Path: t.Agent.Path, Args: t.Agent.Args(l.Args...), Env: slices.Concat(t.Env, l.Env), Dir: dir,
		Stdin: l.Stdin, Stdout: out.stdout(), Stderr: out.stderr(),
		StopSignal: l.Stop, Grace: t.Grace,
	}, out, nil
}

// stoppedBeforeLaunch reports whether err is only the end of ctx, with no process left behind.
func stoppedBeforeLaunch(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, keeper.ErrUnproven)
}

// stopOf says why ctx ended, or nil if it has not.
func stopOf(ctx context.Context) *stop {
	var s *stop
	switch {
	case ctx.Err() == nil:
		return nil
	case errors.As(context.Cause(ctx), &s):
		return s
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &stop{TimedOut, "stopped because its time budget was spent"}
	}
	return &stop{OperatorAborted, "stopped on request"}
}
