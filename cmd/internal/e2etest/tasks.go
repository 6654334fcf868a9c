//go:build unix

package e2etest

import (
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Finish is a turn that says that its task is complete.
var Finish = fake.Turn{Say: "AUTOMODE_COMPLETE: finished"}

// NewScripted returns a healthy world whose agents take these turns.
func NewScripted(t *testing.T, turns ...fake.Turn) *World {
	w := New(t)
	w.Script(turns...)
	return w
}

// Tasks are as stored, newest first.
func (w *World) Tasks() []task.Task {
	return Must(task.Open(Must(home.Open(w.Env))).All(""))
}

// Task returns the newest task, or one with no state.
func (w *World) Task() task.Task { return append(w.Tasks(), task.Task{})[0] }

// AwaitTask waits until the newest task is in a state.
func (w *World) AwaitTask(state task.State) task.Task {
	w.T.Helper()
	var t task.Task
	w.Await("a task that is "+string(state), func() bool { t = w.Task(); return t.State == state })
	return t
}

// WantTask requires the newest task's state, its turns and phrases of its reason.
func (w *World) WantTask(state task.State, turns int, reason ...string) task.Task {
	w.T.Helper()
	got := w.Task()
	if got.State != state || got.Turns != turns {
		w.T.Fatalf("the task is %s after %d turns, want %s after %d\n%s", got.State, got.Turns, state, turns, w.Run("auto", "logs", string(got.ID)))
	}
	WantText(w.T, got.Reason, reason...)
	return got
}
