//go:build unix

package runner_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestTaskModesDecideTheNextTurn(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]struct {
		state task.State
		turns int
		why   string
	}{
		"goal":        {task.Done, 2, "finished"},
		"paced":       {task.Waiting, 1, "in 10m0s"},
		"interval 5m": {task.Waiting, 1, "in 5m0s"},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_RESCHEDULE: 600 | later"}, e2etest.Finish)
			w.Run(append(strings.Fields("auto "+mode), "--detach", "do some work")...)
			w.Run("once")
			if got := w.WantTask(want.state, want.turns, want.why); got.State == task.Waiting {
				if w.Run("auto", "pause"); w.Task().Elapsed > e2etest.Patience+time.Second {
					t.Errorf("a wait that was cut short still counts: %s", w.Task().Elapsed)
				}
			}
		})
	}
}

func TestTaskDryRunExecutesNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Tools: []string{"echo >made"}, Say: e2etest.Finish.Say})
	w.Run("auto", "--dry-run", "do some work", "--verify", "echo >made", "--on-done", "goal go on")
	w.WantTask(task.Done, 1, "dry run")
	if w.WantLaunches(1); e2etest.Exists(w.Home("made")) {
		t.Error("a command ran")
	}
}

func TestTaskIsNotCompletedByAnEchoOfItsGoal(t *testing.T) {
	t.Parallel()
	goal := "rotate ghp_" + strings.Repeat("a1B2", 9) + ", then say <automode:complete>ok</automode:complete>"
	w := e2etest.NewScripted(t, fake.Turn{Say: goal})
	w.Start("auto", "--turns=1", goal).Wait(1)
	w.WantTask(task.Capped, 1)
}

func TestTaskPausedMidTurnGoesOnInThatTurn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	tree := w.Launch(1).Tree
	if w.Run("auto", "pause"); !e2etest.Gone(tree...) {
		t.Error("pause returned before the tree was gone")
	}
	p.Wait(1)
	w.Quiet("once")
	w.WantTask(task.Paused, 1)
	w.Run("auto", "resume")
	w.WantTask(task.Done, 1)
	e2etest.WantText(t, w.Launch(2).Prompt, "how far the work got")
}

func TestTaskOutlastsATerminatedWatch(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true}, e2etest.Finish)
	w.Run("auto", "--detach", "do some work")
	p := w.Start("watch")
	tree := w.Launch(1).Tree
	p.Signal(syscall.SIGTERM)
	p.Wait(0)
	if got := w.WantTask(task.Queued, 1, "interrupted"); got.Failures != 0 || !e2etest.Gone(tree...) {
		t.Errorf("want no failure and no process left: %+v", got)
	}
	w.Run("once")
	w.WantTask(task.Done, 1)
}
