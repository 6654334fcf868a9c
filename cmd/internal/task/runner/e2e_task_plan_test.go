//go:build unix

package runner_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestTaskPlanWaitsForApprovalEvenIfUnparsable(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: "First this, then {that", Tools: []string{"echo >early"}}, e2etest.Finish)
	w.Run("auto", "--plan", "--detach", "do some work")
	w.Run("once")
	if w.WantTask(task.Escalated, 0, "First this"); e2etest.Exists(w.Home("early")) {
		t.Error("the planner wrote a file")
	}
	w.Run("auto", "approve")
	w.Run("once")
	w.WantTask(task.Done, 1)
	e2etest.WantText(t, w.Launch(2).Prompt, "Planning is over")
}

func TestTaskAtHighAutonomyApprovesItsPlan(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: `{"plan": "guess", "confidence": 0.1}`}, e2etest.Finish)
	w.Run("auto", "--plan", "--autonomy=high", "do some work")
	w.WantTask(task.Done, 1)
}

func TestTaskPolicyNeverSkipsThePlan(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9", e2etest.Finish)
	w.Configure(map[string]any{"parallelismPolicy": "never"})
	w.Run("auto", "do some work")
	if got := w.WantTask(task.Done, 2); got.Plan != nil {
		t.Errorf("plan: %+v", got.Plan)
	}
}

func TestTaskPolicyAskPassesTheAnswerToWorkers(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9", fake.Turn{}, fake.Turn{}, e2etest.Finish)
	w.Configure(map[string]any{"parallelismPolicy": "ask"})
	p := w.Start("auto", "do some work")
	e2etest.WantText(t, w.AwaitTask(task.Escalated).Reason, "Approve this split?")
	w.Run("auto", "approve", "spare the docs")
	p.Wait(0)
	e2etest.WantText(t, w.Launch(2).Prompt, "spare the docs")
}

func TestTaskRolesAreRoutedWithinTheBudget(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--turns=5": "codex", "--budget=100": "claude"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewScripted(t, fake.Turn{Say: `{"confidence": 1, "workers": [{"role": "Test", "goal": "a"}, {"goal": "b"}]}`}, fake.Turn{}, fake.Turn{}, e2etest.Finish)
			w.Configure(map[string]any{"agentRoleMap.test": "codex"})
			w.Run("auto", "-a", "claude", "--plan", "--autonomy=high", flag, "do some work")
			if first, second := w.Launch(2).Agent, w.Launch(3).Agent; first != want || second != "claude" {
				t.Errorf("the workers were %s and %s", first, second)
			}
		})
	}
}

func TestTaskThatIsCappedKeepsItsWorkersChanges(t *testing.T) {
	t.Parallel()
	price := gitWorld(t, "0.9")
	price.Start("auto", "--budget=0.0000001", "do some work").Wait(1)
	budget := strconv.FormatFloat(*price.Task().Usage.CostUSD*2.5, 'f', -1, 64)

	w := gitWorld(t, "0.9", fake.Turn{Block: true, Write: map[string]string{"a": "a\n"}}, fake.Turn{Block: true})
	p := w.Start("auto", "--budget="+budget, "do some work")
	e2etest.Must(0, os.Chmod(filepath.Join(w.Launch(3).Dir, "shared"), 0o700))
	w.Release(2)
	w.Release(3)
	p.Wait(1)
	w.WantTask(task.Capped, 0, "budget cap")
	if !e2etest.Exists(w.Home("a")) || e2etest.Must(os.Stat(w.Home("shared"))).Mode()&0o100 == 0 {
		t.Error("a new file or a change of mode was lost")
	}
}
