package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxKeptReply = 2 << 10
)

// A job is one turn to be taken, by whichever agent of the chain can.
type job struct {
	number   int
	worker   string // "" for the task's own thread
	thread   func(*task.Task) *task.Thread
	first    agent.Name // who starts a thread
	prompt   string
	dir      string
	lease    *claims.Lease
	budget   float64 // what it may still spend, over all its agents; 0 is no budget
	readOnly bool
}

func (w *worker) mainJob(number int, prompt string) job {
	return job{
		number: number, prompt: prompt, first: w.spec.Agent, dir: w.spec.Dir, lease: w.lease, budget: w.budgetLeft(),
		thread: func(t *task.Task) *task.Thread { return &t.Thread },
	}
}

func (j job) String() string {
	return strings.TrimSpace(fmt.Sprintf("turn %d %s", j.number, j.worker))
}

// errCut says that a turn was stopped before its end, and is to be taken again.
var errCut = errors.New("the turn was cut")

// replied reports whether the turn ended in a reply. No other may steer the task.
func replied(r agent.Result) bool {
	return r.Replied && (r.Outcome == agent.Replied || r.Outcome == agent.Denied)
}

// take runs the job and leaves its thread open, for the caller to close along with the turn's effect.
func (w *worker) take(ctx context.Context, j job) (agent.Result, error) {
	before := *j.thread(new(w.now()))
	chain := []agent.Name{cmp.Or(before.Agent, j.first)}
	if !w.spec.Solo {
		chain = w.agents.Chain(chain[0], w.spec.Agent, w.spec.MaxCostUSD > 0)
	}
	for i, backoff := 0, firstBackoff; ; i, backoff = i+1, backoff*2 {
		lastResort := i == len(chain)-1
		r, err := w.try(ctx, &j, chain[i], before, lastResort)
		if now := *j.thread(new(w.now())); r.Worked {
			before = now
		} else if before.Agent != "" && now.Agent != before.Agent {
			// An agent that did nothing must not cost the thread its conversation.
			err = errors.Join(err, w.change(func(t *task.Task) error { *j.thread(t), j.thread(t).Open = before, true; return nil }))
		}
		switch {
		case err == nil && r.Outcome == agent.OperatorAborted:
			// Not by us. Counted, or an agent that is always stopped would be launched for ever.
			if err := w.change(func(t *task.Task) error { t.Failures++; return nil }); err != nil {
				return r, err
			}
			return r, errCut
		case err != nil || r.Outcome != agent.ProviderError:
			return r, err
		case !w.agents.Retries(r.Class):
			return r, fatalError{fmt.Errorf("%s: %s", chain[i].Title(), r.Summary())}
		case lastResort || w.spent(false) != "" || (w.spec.MaxCostUSD > 0 && j.budget <= 0):
			return r, nil
		}
		w.log(task.PerTurn, "%s: moving from %s to %s (%s)", j, chain[i], chain[i+1], r.Class)
		if pause(ctx, backoff); ctx.Err() != nil {
			return r, ctx.Err()
		}
	}
}

// try has one agent take the job, with its post-mortems. before is the thread as the job found it.
func (w *worker) try(ctx context.Context, j *job, name agent.Name, before task.Thread, lastResort bool) (agent.Result, error) {
	// Nothing launches until the turn is counted, nor after an order to stop or pause.
	if err := w.change(func(t *task.Task) error {
		if !t.State.Active() {
			return nil
		}
		th := j.thread(t)
		if t.Uncounted, th.Unbilled = t.Uncounted || th.Unbilled, false; th.Agent != name {
			*th = task.Thread{Agent: name, Reply: th.Reply}
		}
		th.Open, t.Turns = true, max(t.Turns, j.number)
		return nil
	}); err != nil || !w.now().State.Active() {
		return agent.Result{}, cmp.Or(err, errCut)
	}
	roots := append([]string{j.dir}, w.spec.Scope...)
	if w.spec.Unsafe {
		roots = append(roots, filepath.VolumeName(j.dir)+string(filepath.Separator))
	}
	found, class, err := w.agents.Ready(ctx, name, registry.Place{
		Backend: registry.Backend(w.spec.Backend), Roots: roots, Sessions: w.Store.Path(w.id, "sessions"),
	})
	switch {
	case ctx.Err() != nil:
		return agent.Result{}, ctx.Err()
	case err != nil:
		r := agent.Result{Outcome: agent.ProviderError, Class: class, Evidence: []string{w.in.Excerpt(err.Error(), 400)}}
		return r, w.record(j, name, agent.Supervised{Turns: []agent.Result{r}, Last: r})
	}
	turn, events, err := w.Home.NewTurn(w.in, w.Store.Path(w.id, strings.ReplaceAll(j.String(), " ", "-")+".jsonl"))
	if err != nil {
		return agent.Result{}, err
	}
	defer events.Close()

	th := *j.thread(new(w.now()))
	env := w.in.Env
	if name == agent.Embedded {
		env = env.With("OPENCLAW_STATE_DIR", w.in.StateDir) // as its shell has it, so that the guard knows it too
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.log(task.PerTurn, "%s: %s is working", j, name.Title())
	turn.Agent, turn.Prompt, turn.Dir, turn.Env = found, preamble(before, th)+j.prompt, j.dir, env
	turn.Resume, turn.Prior = th.Conversation, th.Usage
	turn.Timeout, turn.MaxCostUSD = max(w.timeLeft(), time.Millisecond), j.budget
	turn.Guard.Dir, turn.Guard.Scope = j.dir, w.spec.Scope
	turn.Guard.Unsafe, turn.Guard.DryRun, turn.Guard.ReadOnly = w.spec.Unsafe, w.spec.DryRun, j.readOnly
	turn.Guard.Overrule = w.overrule
	turn.Veto = func(r agent.Result) bool {
		return r.Outcome == agent.ProviderError && (!lastResort || !w.agents.Retries(r.Class))
	}
	turn.OnEvent = func(e agent.Event) {
		// A turn whose spending cannot be recorded must not go on.
		if err := w.observe(j, e); err != nil {
			cancel(err)
		}
	}
	s, err := agent.Supervise(ctx, j.lease, turn)
	if s.Usage.CostUSD != nil && w.spec.MaxCostUSD > 0 {
		j.budget -= *s.Usage.CostUSD
	}
	if len(s.Turns) > 0 {
		s.Last.CostCapped = s.CostCapped
		err = errors.Join(err, w.record(j, name, s))
	}
	cannotRun := len(s.Turns) == 0 || errors.Is(err, agent.ErrUnguarded)
	if err != nil && cannotRun && ctx.Err() == nil && !isFence(err) {
		err = fatalError{err}
	}
	return s.Last, errors.Join(err, context.Cause(ctx))
}

// observe stores at once what a crash must not lose: the conversation, and what was spent.
func (w *worker) observe(j *job, e agent.Event) error {
	// These two tell their usage late, so a kill would make their latest work look free.
	th := j.thread(new(w.now()))
	billsLate := th.Agent == agent.Claude || th.Agent == agent.Codex
	beginsWork := !th.Unbilled && (e.Kind == agent.KindToolStart || e.Kind == agent.KindText || e.Kind == agent.KindReasoning)
	if billsLate && (beginsWork || (th.Unbilled && e.Kind == agent.KindStart)) {
		if err := w.change(func(t *task.Task) error {
			t.Uncounted, j.thread(t).Unbilled = t.Uncounted || !beginsWork, beginsWork
			return nil
		}); err != nil {
			return err
		}
	}
	switch e.Kind {
	case agent.KindStart:
		if e.Conversation == "" || e.Conversation == j.thread(new(w.now())).Conversation {
			return nil
		}
		return w.change(func(t *task.Task) error {
			j.thread(t).Conversation, j.thread(t).Usage = e.Conversation, agent.Usage{}
			return nil
		})
	case agent.KindUsage:
		return w.change(func(t *task.Task) error {
			t.Usage, j.thread(t).Usage = t.Usage.Add(e.Usage), j.thread(t).Usage.Add(e.Usage)
			j.thread(t).Unbilled = false
			return nil
		})
	case agent.KindToolStart:
		w.log(task.PerTool, "%s: %s %s", j, e.Tool, e.Text)
	case agent.KindDenied:
		w.log(task.PerTurn, "%s: refused %s %s", j, e.Tool, e.Text)
	case agent.KindToolEnd:
		w.toolCalls.Add(1)
		fallthrough
	case agent.KindText, agent.KindReasoning:
		if e.Text != "" {
			w.log(task.Excerpts, "%s: %s", j, redact.Clip(e.Text, 200))
		}
	}
	return nil
}

func (w *worker) record(j *job, name agent.Name, s agent.Supervised) error {
	r := s.Last
	w.log(task.PerTurn, "%s: %s: %s", j, name.Title(), cmp.Or(redact.Clip(r.Reply, 200), r.Summary()))
	return w.change(func(t *task.Task) error {
		t.ToolCalls += int(w.toolCalls.Swap(0))
		th := j.thread(t)
		t.Uncounted, th.Unbilled = t.Uncounted || th.Unbilled, false
		th.Reply = cmp.Or(redact.Clip(r.Reply, maxKeptReply), th.Reply)
		// A conversation that the agent no longer knows is given up.
		if s.Conversation == "" && r.ExitCode != 0 {
			th.Conversation, th.Usage = "", agent.Usage{}
		}
		t.Record(task.Turn{
			Number: j.number, Worker: j.worker, Agent: name, Ended: time.Now().UTC(), Outcome: r.Outcome, Class: r.Class,
			Replied: r.Replied, Evidence: r.Evidence, Probes: len(s.Turns) - 1, Usage: s.Usage,
		})
		return nil
	})
}
