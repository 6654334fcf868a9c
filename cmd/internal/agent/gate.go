package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// ErrUnguarded means that a turn's guard did not load, so the turn was refused or stopped.
var ErrUnguarded = errors.New("the guard did not load")

// loadLimit is how long an agent has to load the guard.
const loadLimit = 2 * time.Minute

// VetoPrefix begins what the model is told of a veto.
const VetoPrefix = "Refused by clawtriage's guard: "

// A Gate asks the guard about each tool call of one turn, in the supervising process.
type Gate struct {
	Starting context.Context // ends any work done before the launch
	Turn     Turn
	Out      *Stream // set before the agent starts

	Input *wire.Feed // the agent's stdin, where the prompt waits for the guard
	// OnLoad is called once, when the agent shows that the guard is in place.
	OnLoad func()
	// PromptFirst says that the agent can show it only after reading the prompt.
	PromptFirst bool

	loaded  atomic.Bool
	failure atomic.Pointer[string]
	cleanup []func()
}

// newGate returns nil for a turn with no guard.
func newGate(ctx context.Context, t Turn) *Gate {
	if t.Guard == nil {
		return nil
	}
	g := &Gate{Starting: ctx, Turn: t, Input: wire.NewFeed(), OnLoad: func() {}}
	g.loaded.Store(t.Agent.hasProtocol()) // there the client asks, so nothing has to load
	return g
}

// A Decision says whether a tool call may run, and what to tell the model if not. The zero value refuses it.
type Decision = guard.Decision

func refuse(why string) Decision { return Decision{Reason: VetoPrefix + why} }

// Decide is the one way to ask about a call. It reports a refusal as an event too.
func (g *Gate) Decide(id string, c guard.Call) Decision {
	if g.Out.meter(false) {
		g.Out.abort(costCap)
		return refuse("the budget is spent")
	}
	c.Agent = string(g.Turn.Agent.Name)
	if !filepath.IsAbs(c.Cwd) {
		c.Cwd = filepath.Join(g.Turn.Dir, c.Cwd)
	}
	policy := *g.Turn.Guard
	policy.Getenv = g.Turn.Env.Get
	d := policy.Decide(c, g.Turn.Redactor)
	if d.Allow {
		return Decision{Allow: true}
	}
	subject := cmp.Or(c.Command, strings.Join(c.Paths, ", "))
	g.Out.Emit([]Event{{Kind: KindDenied, Call: id, Tool: c.Tool, Text: subject, Reason: d.Reason}})
	return refuse(g.Out.Clean(d.Reason, MaxText))
}

// Load notes that the agent has shown that the guard is in place.
func (g *Gate) Load() {
	if !g.loaded.Swap(true) {
		g.OnLoad()
	}
}

// HoldPrompt returns a stdin that stays empty until the guard has loaded, so
// that an agent without one has nothing to do.
func (g *Gate) HoldPrompt() io.Reader {
	g.OnLoad = func() {
		g.Input.Send([]byte(g.Turn.Prompt))
		g.Input.Close()
	}
	return g.Input
}

// Fail stops the turn as unguarded.
func (g *Gate) Fail(why string) {
	g.failure.CompareAndSwap(nil, &why)
	g.Out.abort(&stop{SystemAborted, ErrUnguarded.Error() + ": " + why})
}

// LoadTimeout is how long the guard has to load. It ends before that wait would count as a stall.
func (g *Gate) LoadTimeout() time.Duration {
	return min(loadLimit, cmp.Or(g.Turn.Stall, DefaultStall)*9/10)
}

// open starts the wait for the guard to load. Call it before the agent starts.
func (g *Gate) open(out *Stream) {
	if g == nil {
		return
	}
	g.Out = out
	limit := g.LoadTimeout()
	timer := time.AfterFunc(limit, func() {
		if !g.Loaded() {
			g.Fail("it gave no sign of the guard within " + limit.String())
		}
	})
	g.OnClose(func() { timer.Stop() })
}

func (g *Gate) observe(e Event) {
	if g != nil && e.Progress() && !g.Loaded() {
		g.Fail("it began to work without the guard")
	}
}

// OnClose has f called when the turn is over.
func (g *Gate) OnClose(f func()) { g.cleanup = append(g.cleanup, f) }

// Loaded reports whether the agent has shown that the guard is in place.
func (g *Gate) Loaded() bool { return g.loaded.Load() }

// close returns once no decision is under way. It may be called again.
func (g *Gate) close() {
	if g == nil {
		return
	}
	g.Input.Close()
	for _, f := range g.cleanup {
		f()
	}
	g.cleanup = nil
}

// unguardedError returns ErrUnguarded if the guard is why the turn ended as r.
func (g *Gate) unguardedError(r Result) error {
	if g == nil {
		return nil
	}
	// An agent also leaves early when it does not know the conversation.
	left := r.Outcome == SystemAborted && r.ExitCode >= 0 && g.Turn.Resume == "" && !g.PromptFirst
	if failure := g.failure.Load(); failure != nil {
		return g.Unguarded(*failure)
	} else if !g.Loaded() && (left || r.Outcome == NoReply || r.Outcome == Replied) {
		return g.Unguarded(r.Summary())
	}
	return nil
}

// Unguarded is ErrUnguarded with its reason.
func (g *Gate) Unguarded(why string) error {
	return fmt.Errorf("%w in %s: %s", ErrUnguarded, g.Turn.Agent.Name.Title(), why)
}

// Scope lists the existing folders in which the guard allows writes.
func (g *Gate) Scope() (dirs []string) {
	for _, path := range append([]string{g.Turn.Guard.Dir}, g.Turn.Guard.Scope...) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(g.Turn.Dir, path)
		}
		// The guard keeps to the path itself, where that is a file or yet to be made.
		for !osutil.IsDir(path) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path)
	}
	return dirs
}
