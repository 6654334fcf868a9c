package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
)

// ErrUnguarded means that a turn's guard did not load, so the turn was refused or stopped.
var ErrUnguarded = errors.New("the guard did not load")

// loadLimit is how long an agent has to load the guard.
const loadLimit = 2 * time.Minute

// vetoPrefix begins what the model is told of a veto.
const vetoPrefix = "Refused by clawtriage's guard: "

// A gate asks the guard about each tool call of one turn, in the supervising process.
type gate struct {
	starting context.Context // ends any work done before the launch
	turn     Turn
	dir      string
	out      *stream // set before the agent starts

	input *feed // the agent's stdin, where the prompt waits for the guard
	// onLoad is called once, when the agent shows that the guard is in place.
	onLoad func()
	// promptFirst says that the agent can show it only after reading the prompt.
	promptFirst bool

	loaded  atomic.Bool
	failure atomic.Pointer[stop]
	cleanup []func()
}

// newGate returns nil for a turn with no guard.
func newGate(ctx context.Context, t Turn) *gate {
	if t.Guard == nil {
		return nil
	}
	g := &gate{starting: ctx, turn: t, input: newFeed(), onLoad: func() {}}
	g.loaded.Store(t.Agent.acp != nil) // there the client asks, so nothing has to load
	return g
}

// A Decision says whether a tool call may run. The zero value refuses it.
type Decision struct {
	Allow  bool   `json:"allow"`
	Reason string `json:"reason"` // what to tell the model of a refusal
}

func refuse(why string) Decision { return Decision{Reason: vetoPrefix + why} }

// decide is the one way to ask about a call. It reports a refusal as an event too.
func (g *gate) decide(id string, c guard.Call) Decision {
	if g.out.meter(false) {
		g.out.abort(costCap)
		return refuse("the budget is spent")
	}
	c.Agent = string(g.turn.Agent.Name)
	if !filepath.IsAbs(c.Cwd) {
		c.Cwd = filepath.Join(g.dir, c.Cwd)
	}
	policy := *g.turn.Guard
	policy.Getenv = func(name string) string { return envValue(g.turn.Env, name) }
	d := policy.Decide(c, g.turn.Redactor)
	if d.Allow {
		return Decision{Allow: true}
	}
	subject := cmp.Or(c.Command, strings.Join(c.Paths, ", "))
	g.out.emit([]Event{{Kind: KindDenied, Call: id, Tool: c.Tool, Text: subject, Reason: d.Reason}})
	return refuse(g.out.clean(d.Reason, maxText))
}

func (g *gate) load() {
	if !g.loaded.Swap(true) {
		g.onLoad()
	}
}

// holdPrompt returns a stdin that stays empty until the guard has loaded, so
// that an agent without one has nothing to do.
func (g *gate) holdPrompt() io.Reader {
	g.onLoad = func() {
		g.input.send([]byte(g.turn.Prompt))
		g.input.close()
	}
	return g.input
}

// fail stops the turn as unguarded.
func (g *gate) fail(why string) {
	g.failure.CompareAndSwap(nil, &stop{SystemAborted, why})
	g.out.abort(&stop{SystemAborted, ErrUnguarded.Error() + ": " + why})
}

// loadTimeout is how long the guard has to load. It ends before that wait would count as a stall.
func (g *gate) loadTimeout() time.Duration {
	return min(loadLimit, cmp.Or(g.turn.Stall, DefaultStall)*9/10)
}

// open starts the wait for the guard to load. Call it before the agent starts.
func (g *gate) open(out *stream) {
	if g == nil {
		return
	}
	g.out = out
	limit := g.loadTimeout()
	timer := time.AfterFunc(limit, func() {
		if !g.loaded.Load() {
			g.fail("it gave no sign of the guard within " + limit.String())
		}
	})
	g.cleanup = append(g.cleanup, func() { timer.Stop() })
}

func (g *gate) observe(e Event) {
	if g != nil && e.Progress() && !g.loaded.Load() {
		g.fail("it began to work without the guard")
	}
}

// close returns once no decision is under way. It may be called again.
func (g *gate) close() {
	if g == nil {
		return
	}
	g.input.close()
	for _, f := range g.cleanup {
		f()
	}
	g.cleanup = nil
}

// unguardedError returns ErrUnguarded if the guard is why the turn ended as r.
func (g *gate) unguardedError(r Result) error {
	if g == nil {
		return nil
	}
	// An agent also leaves early when it does not know the conversation.
	left := r.Outcome == SystemAborted && r.ExitCode >= 0 && g.turn.Resume == "" && !g.promptFirst
	if failure := g.failure.Load(); failure != nil {
		return g.unguarded(failure.reason)
	} else if !g.loaded.Load() && (left || r.Outcome == NoReply || r.Outcome == Replied) {
		return g.unguarded(r.Summary())
	}
	return nil
}

func (g *gate) unguarded(why string) error {
	return fmt.Errorf("%w in %s: %s", ErrUnguarded, g.turn.Agent.Name.Title(), why)
}

// scope lists the existing folders in which the guard allows writes.
func (g *gate) scope() (dirs []string) {
	for _, path := range append([]string{g.turn.Guard.Dir}, g.turn.Guard.Scope...) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(g.dir, path)
		}
		// The guard keeps to the path itself, where that is a file or yet to be made.
		for !isDir(path) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path)
	}
	return dirs
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A feed is a pipe whose writer never waits, since the agent may be gone.
type feed struct {
	ready  *sync.Cond
	data   []byte
	closed bool
}

func newFeed() *feed { return &feed{ready: sync.NewCond(new(sync.Mutex))} }

func (f *feed) change(do func()) {
	f.ready.L.Lock()
	defer f.ready.L.Unlock()
	if !f.closed {
		do()
		f.ready.Broadcast()
	}
}

func (f *feed) send(data []byte) { f.change(func() { f.data = append(f.data, data...) }) }
func (f *feed) close()           { f.change(func() { f.closed = true }) }

func (f *feed) Read(p []byte) (int, error) {
	f.ready.L.Lock()
	defer f.ready.L.Unlock()
	for len(f.data) == 0 {
		if f.closed {
			return 0, io.EOF
		}
		f.ready.Wait()
	}
	n := copy(p, f.data)
	f.data = f.data[n:]
	return n, nil
}
