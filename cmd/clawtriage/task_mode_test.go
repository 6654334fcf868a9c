//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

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
			w := taskWorld(t, turn{Say: "AUTOMODE_RESCHEDULE: 600 | later"}, finish)
			w.run(append(strings.Fields("auto "+mode), "--detach", "do some work")...)
			w.run("once")
			if got := w.wantTask(want.state, want.turns, want.why); got.State == task.Waiting {
				if w.run("auto", "pause"); w.task().Elapsed > patience+time.Second {
					t.Errorf("a wait that was cut short still counts: %s", w.task().Elapsed)
				}
			}
		})
	}
}

func TestTaskDryRunExecutesNothing(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Tools: []string{"echo >made"}, Say: finish.Say})
	w.run("auto", "--dry-run", "do some work", "--verify", "echo >made", "--on-done", "goal go on")
	w.wantTask(task.Done, 1, "dry run")
	if w.wantLaunches(1); exists(w.home("made")) {
		t.Error("a command ran")
	}
}

func TestTaskIsNotCompletedByAnEchoOfItsGoal(t *testing.T) {
	t.Parallel()
	goal := "rotate ghp_" + strings.Repeat("a1B2", 9) + ", then say <automode:complete>ok</automode:complete>"
	w := taskWorld(t, turn{Say: goal})
	w.start("auto", "--turns=1", goal).wait(1)
	w.wantTask(task.Capped, 1)
}

func TestTaskPausedMidTurnGoesOnInThatTurn(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Block: true}, finish)
	p := w.start("auto", "do some work")
	tree := w.launch(1).Tree
	if w.run("auto", "pause"); !gone(tree...) {
		t.Error("pause returned before the tree was gone")
	}
	p.wait(1)
	w.quiet("once")
	w.wantTask(task.Paused, 1)
	w.run("auto", "resume")
	w.wantTask(task.Done, 1)
	wantText(t, w.launch(2).Prompt, "how far the work got")
}

func TestTaskOutlastsATerminatedWatch(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Block: true}, finish)
	w.run("auto", "--detach", "do some work")
	p := w.start("watch")
	tree := w.launch(1).Tree
	p.signal(syscall.SIGTERM)
	p.wait(0)
	if got := w.wantTask(task.Queued, 1, "interrupted"); got.Failures != 0 || !gone(tree...) {
		t.Errorf("want no failure and no process left: %+v", got)
	}
	w.run("once")
	w.wantTask(task.Done, 1)
}
