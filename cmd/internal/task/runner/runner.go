// Package runner pursues tasks, on the same claims, keeper, queue and turn
// supervisor as repairs:
//
//	claim the folder -> [plan -> workers] -> turn -> obey its sentinel -> ... -> release
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

// poll is how often a task is looked at when no file event prompts it.
const poll = time.Second

// A Runner works on the tasks of one installation.
type Runner struct {
	Home  *home.Home
	In    *openclaw.Installation
	Store *task.Store
	// Latest, if set, gives the runner of the newest config. Run starts each task with it.
	Latest func() *Runner
}

// New returns a Runner. It does no I/O.
func New(h *home.Home, in *openclaw.Installation) *Runner {
	return &Runner{Home: h, In: in, Store: task.Open(h)}
}

// Run works side by side on the tasks that are due and that nobody attends, until none is at work.
func (r *Runner) Run(ctx context.Context, tell event.Tell) error {
	type outcome struct {
		id  task.ID
		err error
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A task that met an error stays in busy, and so waits for the next pass.
	busy, working, finished := map[task.ID]bool{}, 0, make(chan outcome)
	errs := []error{r.Home.RetryReleases(ctx)}
	var hints <-chan struct{}
	for {
		open, listErr := r.Store.All(r.In.Name(), queue.Open, queue.Working)
		for _, t := range slices.Backward(open) {
			if busy[t.ID] || ctx.Err() != nil || t.Attended() || r.Store.Held(string(t.ID)) {
				continue
			}
			latest := r
			if r.Latest != nil {
				latest = r.Latest()
			}
			if latest.Home.ConfigFault != nil {
				continue
			}
			ready, err := latest.ready(ctx, t)
			busy[t.ID] = ready || err != nil
			if err != nil {
				errs = append(errs, fmt.Errorf("task %s: %w", t.ID, err))
			} else if ready {
				working++
				go func() { finished <- outcome{t.ID, latest.workAndTell(ctx, t, tell)} }()
			}
		}
		if working == 0 {
			return errors.Join(append(errs, listErr)...)
		}
		if hints == nil && ctx.Err() == nil {
			hints = queue.Watch(ctx, poll, r.Store.LaneDir(queue.Open))
		}
		select {
		case _, watching := <-hints:
			if !watching {
				hints = nil
			}
		case o := <-finished:
			working--
			busy[o.id] = o.err != nil
			if o.err != nil {
				errs = append(errs, fmt.Errorf("task %s: %w", o.id, o.err))
			}
		}
	}
}

func (r *Runner) workAndTell(ctx context.Context, before task.Task, tell event.Tell) error {
	t, err := r.work(ctx, before.ID)
	if t.ID != "" && !t.Changed().Equal(before.Changed()) && t.State != task.Waiting && t.State != task.Queued {
		tell.Say(event.Remark, fmt.Sprintf("Task %s is %s: %s", t.ID, t.State, t.Reason))
	}
	return err
}

// Attend works on a task until it has ended or is paused, waiting through
// schedules and questions. If ctx ends first, the task is left for once or watch.
// asked is called for each question, and must not block.
func (r *Runner) Attend(ctx context.Context, id task.ID, asked func(task.Task)) (task.Task, error) {
	self, err := boot.Self()
	if err != nil {
		return task.Task{}, err
	}
	t, err := r.Store.Change(id, func(t *task.Task) error { t.Attendant = self; return nil })
	watched, stop := context.WithCancel(ctx)
	defer stop()
	hints, told := queue.Watch(watched, poll, r.Store.LaneDir(queue.Open)), 0
	for err == nil && ctx.Err() == nil && !t.Settled() && t.State != task.Paused {
		if t.Question != nil && t.Question.Number != told {
			told = t.Question.Number
			asked(t)
		}
		var ready bool
		if ready, err = r.ready(ctx, t); ready && !r.Store.Held(string(id)) {
			t, err = r.work(ctx, id)
		} else if err == nil {
			<-hints
			t, err = r.Store.Get(string(id))
		}
	}
	return t, errors.Join(err, ctx.Err())
}

// Steer applies an order, and returns once a turn that it cuts has ended.
func (r *Runner) Steer(ctx context.Context, id task.ID, o task.Order) (task.Task, error) {
	t, err := r.Store.Steer(id, o)
	if err != nil || (o.Event != task.Stop && o.Event != task.Pause) {
		return t, err
	}
	watched, stop := context.WithCancel(ctx)
	defer stop()
	for range queue.Watch(watched, poll, r.Store.LaneDir(queue.Working)) {
		switch {
		case r.Store.Held(string(id)):
		case o.Event == task.Stop:
			return r.work(ctx, id) // which only tidies up
		default:
			return r.Store.Get(string(id))
		}
	}
	return t, ctx.Err()
}

// ready reports whether a task can be worked on now. Waiting writes nothing once it has been said.
func (r *Runner) ready(ctx context.Context, t task.Task) (bool, error) {
	switch {
	case t.State.Ended():
		return !t.Closed, nil
	case t.State == task.Escalated:
		return t.Reached(t.Question.Expires), nil
	case !runnable(t):
		return false, nil
	}
	if err := r.Home.RetryReleases(ctx); err != nil {
		return false, err
	}
	conflict, err := r.folderConflict(ctx, t.Spec, "")
	if err != nil || conflict == nil || !conflict.Live() {
		return err == nil, err
	}
	if reason := "waiting for its folder: " + conflict.Error(); t.Reason != reason {
		_, err = r.Store.Change(t.ID, func(t *task.Task) error {
			if runnable(*t) {
				t.Reason = reason
			}
			return nil
		})
		r.Store.Log(t.ID, task.Line{Level: task.Lifecycle, Text: reason})
	}
	return false, err
}

func runnable(t task.Task) bool {
	return t.State == task.Queued || t.State.Active() || (t.State == task.Waiting && t.Reached(t.Due))
}

// work takes a task as far as it can go without waiting, and returns it as it then stands.
func (r *Runner) work(ctx context.Context, id task.ID) (task.Task, error) {
	hold, err := r.Store.Take(string(id))
	if errors.Is(err, queue.ErrHeld) {
		return r.Store.Get(string(id))
	}
	if err != nil {
		return task.Task{}, err
	}
	w := &worker{Runner: r, id: id, in: r.In.Reload()}
	if w.task, err = r.Store.Get(string(id)); err == nil {
		// A change is refused if the operator steered the task meanwhile.
		err = home.DropRefusal(w.advance(ctx))
	}
	t, getErr := r.Store.Get(string(id))
	if getErr == nil && t.State.Ended() {
		t, getErr = r.endStretch(ctx, id, r.lastWorked(id)) // if its worker died
	}
	if err == nil && getErr == nil && t.State.Ended() && !t.Closed {
		t, err = r.close(t)
	}
	return t, errors.Join(err, getErr, hold.Release())
}

// followUp returns the task to start after one that ended in state, or nil.
func followUp(state task.State, spec task.Spec) *task.Spec {
	switch state {
	case task.Done:
		return spec.OnDone
	case task.Failed, task.Capped:
		return spec.OnFail
	}
	return nil
}

// close starts what follows an ended task, and tidies up. A crash repeats it harmlessly.
func (r *Runner) close(t task.Task) (task.Task, error) {
	var next task.ID
	// A request that is gone was followed up before a crash, or is why the task failed.
	if spec, err := r.Store.Request(t.ID); err == nil {
		follow := followUp(t.State, spec)
		if follow != nil && !spec.DryRun {
			next = cmp.Or(t.Earlier, t.ID).Next()
			follow.Detached = follow.Detached || !t.Attended()
			if _, err := r.Store.Create(next, r.In, *follow); err != nil {
				return t, err
			}
		}
	} else if followed, err := r.Store.Get(string(cmp.Or(t.Earlier, t.ID).Next())); err == nil {
		next = followed.ID
	}
	if p := t.Plan; p != nil && p.Base != "" && !p.Merged {
		worktrees := r.In.Redact(r.Store.Path(t.ID, "worktrees"))
		r.Store.Log(t.ID, task.Line{Level: task.Lifecycle, Text: "the workers' changes were not merged, and are in " + worktrees})
	}
	if err := r.Store.ForgetRequest(t.ID); err != nil {
		return t, err
	}
	return r.Store.Change(t.ID, func(t *task.Task) error { t.Closed, t.Next = true, next; return nil })
}
