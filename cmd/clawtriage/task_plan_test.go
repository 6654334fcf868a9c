//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestTaskPlanWaitsForApprovalEvenIfUnparsable(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Say: "First this, then {that", Tools: []string{"echo >early"}}, finish)
	w.run("auto", "--plan", "--detach", "do some work")
	w.run("once")
	if w.wantTask(task.Escalated, 0, "First this"); exists(w.home("early")) {
		t.Error("the planner wrote a file")
	}
	w.run("auto", "approve")
	w.run("once")
	w.wantTask(task.Done, 1)
	wantText(t, w.launch(2).Prompt, "Planning is over")
}

func TestTaskAtHighAutonomyApprovesItsPlan(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Say: `{"plan": "guess", "confidence": 0.1}`}, finish)
	w.run("auto", "--plan", "--autonomy=high", "do some work")
	w.wantTask(task.Done, 1)
}

func TestTaskPolicyNeverSkipsThePlan(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9", finish)
	w.configure(map[string]any{"parallelismPolicy": "never"})
	w.run("auto", "do some work")
	if got := w.wantTask(task.Done, 2); got.Plan != nil {
		t.Errorf("plan: %+v", got.Plan)
	}
}

func TestTaskPolicyAskPassesTheAnswerToWorkers(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9", turn{}, turn{}, finish)
	w.configure(map[string]any{"parallelismPolicy": "ask"})
	p := w.start("auto", "do some work")
	wantText(t, w.awaitTask(task.Escalated).Reason, "Approve this split?")
	w.run("auto", "approve", "spare the docs")
	p.wait(0)
	wantText(t, w.launch(2).Prompt, "spare the docs")
}

func TestTaskRolesAreRoutedWithinTheBudget(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--turns=5": "codex", "--budget=100": "claude"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := taskWorld(t, turn{Say: `{"confidence": 1, "workers": [{"role": "Test", "goal": "a"}, {"goal": "b"}]}`}, turn{}, turn{}, finish)
			w.configure(map[string]any{"agentRoleMap.test": "codex"})
			w.run("auto", "-a", "claude", "--plan", "--autonomy=high", flag, "do some work")
			if first, second := w.launch(2).Agent, w.launch(3).Agent; first != want || second != "claude" {
				t.Errorf("the workers were %s and %s", first, second)
			}
		})
	}
}

func TestTaskThatIsCappedKeepsItsWorkersChanges(t *testing.T) {
	t.Parallel()
	price := gitWorld(t, "0.9")
	price.start("auto", "--budget=0.0000001", "do some work").wait(1)
	budget := strconv.FormatFloat(*price.task().Usage.CostUSD*2.5, 'f', -1, 64)

	w := gitWorld(t, "0.9", turn{Block: true, Write: map[string]string{"a": "a\n"}}, turn{Block: true})
	p := w.start("auto", "--budget="+budget, "do some work")
	must(0, os.Chmod(filepath.Join(w.launch(3).Dir, "shared"), 0o700))
	w.release(2)
	w.release(3)
	p.wait(1)
	w.wantTask(task.Capped, 0, "budget cap")
	if !exists(w.home("a")) || must(os.Stat(w.home("shared"))).Mode()&0o100 == 0 {
		t.Error("a new file or a change of mode was lost")
	}
}
