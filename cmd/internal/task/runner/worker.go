package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

// checkpoint is the most working time that a crash can leave uncounted.
const checkpoint = 30 * time.Second

// A worker holds one task for one stretch of work.
type worker struct {
	*Runner
	id     task.ID
	in     *openclaw.Installation
	spec   task.Spec // unredacted
	lease  *claims.Lease
	agents *registry.Registry
	// toolCalls have ended, and are not yet in the stored task.
	toolCalls atomic.Int64

	mu      sync.Mutex // guards what follows
	task    task.Task  // as last stored
	counted time.Time  // up to when its time is in Elapsed; zero until work begins
}

// A fatalError ends the task as failed.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func (w *worker) advance(ctx context.Context) (err error) {
	if t := w.task; t.State == task.Escalated && t.Reached(t.Question.Expires) {
		return w.change(func(t *task.Task) error {
			if t.State != task.Escalated {
				return nil
			}
			return t.Apply(task.Pause, "no answer in time to: "+t.Question.Text)
		})
	} else if !runnable(t) {
		return nil
	}
	if w.spec, err = w.Store.Request(w.id); err != nil {
		return w.apply(task.Fail, err.Error())
	}
	if _, err := os.Stat(w.spec.Dir); err != nil {
		return w.apply(task.Fail, "its folder is gone: "+err.Error())
	}
	if w.lease, err = w.claimFolders(ctx); err == nil {
		w.agents = registry.New(w.Home.Config.Settings, w.in)
		err = w.pursue(ctx)
		_, recordErr := w.endStretch(ctx, w.id, time.Time{})
		err = errors.Join(err, recordErr)
		if releaseErr := w.Home.Release(ctx, w.lease, "task "+string(w.now().State)); !errors.Is(releaseErr, claims.ErrFenced) {
			err = errors.Join(err, releaseErr)
		}
	}
	return w.settle(ctx, err)
}

// settle records in the task why its work was cut short, and returns the errors that this does not explain.
func (w *worker) settle(ctx context.Context, err error) error {
	conflict, conflicts := errors.AsType[*claims.ConflictError](err)
	fatal, isFatal := errors.AsType[fatalError](err)
	var saveErr error
	switch {
	case conflicts && !conflict.Live():
		const advice = "%v; once nothing of it is running, lift it with: clawtriage debug release %s, then resume the task"
		saveErr = w.apply(task.Pause, fmt.Sprintf(advice, conflict, conflict.Claim.ID))
	case isFence(err):
		saveErr = w.apply(task.Pause, "a turn's processes could not be proven gone; clawtriage debug claims shows the fence")
	case conflicts:
		// Wait a random time, so that two tasks that both gave way do not collide again.
		pause(ctx, time.Duration(time.Now().UnixNano())%(poll/4))
	case ctx.Err() != nil && w.now().State.Active():
		saveErr = w.apply(task.Requeue, "interrupted; the next once or watch goes on with it")
	case errors.Is(err, keeper.ErrDied) && w.now().State.Active():
		saveErr = w.apply(task.Pause, "its keeper died, and nothing of it is running; resume the task to go on")
	case isFatal:
		saveErr = w.apply(task.Fail, w.in.Excerpt(fatal.Error(), 600))
		err = home.Drop(err, isA[fatalError])
	}
	err = home.Drop(err, isA[*claims.ConflictError])
	err = home.Drop(err, isFence)
	for _, explained := range []error{keeper.ErrDied, errCut, context.Canceled, context.Cause(ctx)} {
		err = home.Drop(err, func(err error) bool { return errors.Is(err, explained) })
	}
	return errors.Join(err, saveErr)
}

func isFence(err error) bool {
	return errors.Is(err, keeper.ErrUnproven) || errors.Is(err, claims.ErrFenced)
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// pursue takes steps for as long as the task stays active.
func (w *worker) pursue(ctx context.Context) error {
	plans := w.task.Plan == nil && w.task.Turns == 0 && w.wantsPlan(ctx)
	files := w.beginStretch(ctx)
	w.counted = time.Now()
	if err := w.change(func(t *task.Task) error {
		t.Files = files
		if t.State.Active() {
			// Counted, so that a task that keeps killing its worker comes to the operator.
			t.Failures++
			if err := t.Apply(task.Requeue, "its worker died, and its processes are proven gone"); err != nil {
				return err
			}
		}
		if plans {
			return t.Apply(task.StartPlan, "planning")
		}
		return t.Apply(task.Start, "at work")
	}); err != nil {
		return err
	}
	ctx, stop := w.untilSteered(ctx)
	defer stop()
	for ctx.Err() == nil && w.now().State.Active() {
		err := home.Drop(w.step(ctx), func(err error) bool { return errors.Is(err, errCut) })
		if err != nil {
			return err
		}
	}
	return nil
}

// untilSteered returns a context that ends when the operator stops or pauses the task.
func (w *worker) untilSteered(ctx context.Context) (steered context.Context, stop func()) {
	steered, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		saved := time.Now()
		for range queue.Watch(steered, poll, w.Store.LaneDir(queue.Working)) {
			if t, err := w.Store.Get(string(w.id)); err == nil && !t.State.Active() {
				cancel()
			} else if time.Since(saved) > checkpoint {
				saved = time.Now()
				_ = w.change(func(*task.Task) error { return nil }) // the turn's own record reports a broken store
			}
		}
	})
	return steered, func() { cancel(); wg.Wait() }
}

func (w *worker) step(ctx context.Context) error {
	t := w.now()
	hasCheck := (w.spec.Verify != "" || len(w.spec.Protect) > 0) && !w.spec.DryRun
	if hasCheck && !t.Check.Prepared && t.Turns == 0 {
		return w.prepareCheck(ctx)
	}
	// A claim of completion is verified even if its turn was the last that the caps allow.
	if t.Claimed != nil && t.Failures < w.spec.Autonomy.Patience() {
		return w.verify(ctx, *t.Claimed)
	}
	// Likewise, what workers have done is merged, which costs nothing.
	split := t.Plan != nil && len(t.Plan.Workers) > 0 && !t.Plan.Merged
	if split && len(unfinished(*t.Plan)) == 0 && t.Failures < w.spec.Autonomy.Patience() {
		return w.merge(ctx, *t.Plan)
	}
	if t.Check.CannotStart && t.Turns > 0 && !t.Thread.Open && t.Failures == 0 {
		return w.retryStart(ctx)
	}
	if why := w.spent(t.State == task.Running && !t.Thread.Open); why != "" {
		return w.apply(task.Cap, why)
	}
	switch {
	case t.Failures >= w.spec.Autonomy.Patience():
		return w.change(func(t *task.Task) error {
			text := fmt.Sprintf("%d turns in a row have failed", t.Failures)
			if len(t.Recent) > 0 && len(t.Recent[len(t.Recent)-1].Evidence) > 0 {
				text += "; the last: " + t.Recent[len(t.Recent)-1].Evidence[0]
			}
			return w.ask(t, task.Question{Topic: task.AboutFailures, Severity: "warn", Text: text})
		})
	case t.Repeats.Turns >= max(leastRepeats, w.spec.Autonomy.Patience()):
		return w.change(func(t *task.Task) error {
			text := fmt.Sprintf("%d turns in a row have changed nothing and said the same. Go on? The reply was: %s",
				t.Repeats.Turns, redact.Clip(t.Thread.Reply, maxReason))
			return w.ask(t, task.Question{Topic: task.AboutRepeats, Severity: "warn", Text: text})
		})
	case t.State == task.Planning:
		return w.plan(ctx)
	case split:
		return w.runWorkers(ctx)
	}
	return w.turn(ctx)
}

// spent names the cap that has been reached, or returns "". The cap on turns applies only to a new one.
func (w *worker) spent(newTurn bool) string {
	t, budget := w.now(), w.spec.MaxCostUSD
	switch {
	case w.timeLeft() <= 0:
		return fmt.Sprintf("the duration cap of %s was reached", w.spec.MaxDuration)
	case budget > 0 && t.Usage.CostUSD == nil && t.Usage.Tokens() > 0:
		return fmt.Sprintf("the budget cap of $%g cannot be kept, since %s reports no cost: configure its prices", budget, t.Agent())
	case budget > 0 && w.budgetLeft() <= 0:
		return w.overBudget()
	case newTurn && t.Turns >= w.spec.MaxTurns:
		return fmt.Sprintf("the turns cap of %d was reached", w.spec.MaxTurns)
	}
	return ""
}

func (w *worker) overBudget() string {
	return fmt.Sprintf("the budget cap of $%g was reached", w.spec.MaxCostUSD)
}

func (w *worker) timeLeft() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.spec.MaxDuration - w.task.Elapsed - time.Since(w.counted)
}

// budgetLeft is 0 if there is no budget.
func (w *worker) budgetLeft() float64 {
	if spent := w.now().Usage.CostUSD; spent != nil && w.spec.MaxCostUSD > 0 {
		return w.spec.MaxCostUSD - *spent
	}
	return w.spec.MaxCostUSD
}

// ask escalates.
func (w *worker) ask(t *task.Task, q task.Question) error {
	t.Asked++
	q.Number, q.Expires = t.Asked, time.Now().UTC().Add(w.Home.Config.EscalationTimeout.Duration())
	t.Question = &q
	return t.Apply(task.Escalate, q.Text)
}

func (w *worker) now() task.Task {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.task
}

// change updates the stored task, and counts the time since the last change.
func (w *worker) change(fn func(*task.Task) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	t, err := w.Store.Change(w.id, func(t *task.Task) error {
		if !w.counted.IsZero() {
			t.Elapsed += now.Sub(w.counted)
		}
		return fn(t)
	})
	if err != nil {
		return err
	}
	w.task = t
	if !w.counted.IsZero() {
		w.counted = now
	}
	return nil
}

func (w *worker) apply(event task.Event, reason string) error {
	return w.change(func(t *task.Task) error { return t.Apply(event, reason) })
}

func (w *worker) log(level task.Level, format string, args ...any) {
	w.Store.Log(w.id, task.Line{Level: level, Text: w.in.Excerpt(fmt.Sprintf(format, args...), 400)})
}
