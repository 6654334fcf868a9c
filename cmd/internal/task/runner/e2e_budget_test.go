//go:build unix

package runner_test

import (
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestBudgetStopsCodexWithinItsTurn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Tools: slices.Repeat([]string{"echo ran >>calls"}, 16), Say: e2etest.Finish.Say})
	w.Configure(map[string]any{"prices": map[string]any{"codex": map[string]any{"input": 3, "output": 20}}}) // $0.004 a request
	w.Start("auto", "do some work", "--agent=codex", "--budget=0.01").Wait(1)
	w.WantTask(task.Capped, 1, "budget cap", "over its budget of $0.01")
	if calls := e2etest.Read(w.Home("calls")); calls != "ran\nran\n" {
		t.Errorf("the calls were %q, want the two within the budget", calls)
	}
}

func TestOverrunIsToldWhenTheTaskIsDone(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, e2etest.Finish)
	e2etest.WantText(t, w.Run("auto", "do some work", "--budget=0.0001"), "is done", "over its budget of $0.0001")
}
