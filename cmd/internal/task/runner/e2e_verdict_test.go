//go:build unix

package runner_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const (
	check       = "[ -e result ]\n"
	verifyCheck = "--verify=. ./check.sh"
)

// finishWith is a turn that writes files, given as a name and then a text, and claims completion.
func finishWith(files ...string) fake.Turn {
	turn := fake.Turn{Say: e2etest.Finish.Say, Write: map[string]string{}}
	for pair := range slices.Chunk(files, 2) {
		turn.Write[pair[0]] = pair[1]
	}
	return turn
}

func TestGuttedCheckAsksAndIsPutBack(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, finishWith("check.sh", "exit 0\n"), finishWith("check.sh", check, "result", "", "tests/new.sh", "true"))
	e2etest.Write(w.Home("check.sh"), check)
	w.Run("auto", "--detach", "make the result", verifyCheck)
	w.Run("once")
	asked := w.WantTask(task.Escalated, 1, "check.sh (changed)")
	e2etest.WantText(t, asked.Question.Text, "-[ -e result ]", "+exit 0")
	w.Run("auto", "deny", string(asked.ID))
	w.Run("once")
	if done := w.WantTask(task.Done, 2, "verified"); strings.Contains(done.Reason, "changed") {
		t.Errorf("a new test, or the check as it was, counts as a change: %s", done.Reason)
	}
}

func TestOtherWaysRoundTheCheckAreSeen(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"scripts/lint.sh": "changed", "pytest.ini": "added", "lib.sh": ""} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewScripted(t, finishWith(file, "true\n"))
			e2etest.Write(w.Home("check.sh"), ". ./lib.sh; . scripts/lint.sh\n")
			e2etest.Write(w.Home("lib.sh"), ":\n")
			e2etest.Write(w.Home("scripts/lint.sh"), ":\n")
			out := w.Run("auto", "do some work", "--yolo", verifyCheck, "--protect=nothing")
			e2etest.WantText(t, out, "--protect nothing matches no file")
			if reason := w.Task().Reason; strings.Contains(reason, "depends on: "+file+" ("+want) != (want != "") {
				t.Errorf("the reason is %q", reason)
			}
		})
	}
}

func TestContinuingKeepsTheCheck(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Write: map[string]string{"check.sh": "true\n"}}, e2etest.Finish)
	e2etest.Write(w.Home("check.sh"), check)
	w.Start("auto", "make the result", verifyCheck, "--turns=1", "--budget=2").Wait(1)
	w.Run("auto", "continue", string(w.Task().ID), "finish it", "--yolo")
	if done := w.WantTask(task.Done, 1, "verified", "check.sh (changed)"); done.Spec.MaxCostUSD != 2 {
		t.Errorf("the budget is %v", done.Spec.MaxCostUSD)
	}
}

func TestChangedCheckIsReportedIfApprovedOrYolo(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, finishWith("tests/a.sh", "gone\n"), finishWith("keep.txt", "new\n"))
	e2etest.Write(w.Home("tests/a.sh"), check)
	e2etest.Write(w.Home("keep.txt"), "old\n")
	w.Run("auto", "do some work", "--yolo", "--verify=true")
	w.WantTask(task.Done, 1, "changed what the check depends on: tests/a.sh")

	w.Run("auto", "--detach", "do more work", "--protect=*.txt")
	w.Run("once")
	w.Run("auto", "approve", string(w.WantTask(task.Escalated, 1, "keep.txt").ID))
	w.Run("once")
	w.WantTask(task.Done, 1, "keep.txt")
}

func TestVerifyIsTriedBeforeTheFirstTurn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{}, e2etest.Finish, fake.Turn{})
	w.Configure(map[string]any{"escalationTimeoutSec": 0.001})
	e2etest.WantText(t, w.Start("auto", "do some work", "--verify=mkae test").Wait(1), "--verify cannot start", "mkae")
	e2etest.WantText(t, w.Launch(1).Prompt, "cannot start yet")
	w.Run("auto", "stop", string(w.WantTask(task.Paused, 1, "may be mistyped").ID))

	e2etest.WantText(t, w.Run("auto", "do some work", "--verify=true"), "already passes")
	w.Run("auto", "do some work", "--dry-run", "--verify=echo >ran")
	if e2etest.Exists(w.Home("ran")) {
		t.Error("a dry run ran --verify")
	}
}

func TestAgentMayCreateTheCheck(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: e2etest.Finish.Say, Run: [][]string{{"/bin/ln", "-s", "/bin/sh", "check"}}})
	w.Run("auto", "write the check", "--verify=./check -c true")
	w.WantTask(task.Done, 1, "verified")
}

func TestTurnsThatRepeatEndInAQuestion(t *testing.T) {
	t.Parallel()
	working := fake.Turn{Write: map[string]string{"progress": "some"}}
	w := e2etest.NewScripted(t, fake.Turn{}, fake.Turn{}, working)
	w.Run("auto", "--detach", "do some work")
	w.Run("once")
	w.Run("auto", "stop", string(w.WantTask(task.Escalated, 4, "changed nothing").ID))
}

func TestKilledTurnIsNotFree(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Tools: []string{"echo; kill -9 $PPID"}}, e2etest.Finish)
	w.Run("auto", "do some work")
	if got := w.WantTask(task.Done, 1); got.CostUSD() != nil || !strings.Contains(got.CostText(), "at least") {
		t.Errorf("the cost is %s", got.CostText())
	}
}

func TestApprovalAllowsADeniedCommandOnce(t *testing.T) {
	t.Parallel()
	const command = "npm publish"
	w := e2etest.NewScripted(t,
		fake.Turn{Tools: []string{command}, Say: "AUTOMODE_ESCALATE: may I release it?"},
		fake.Turn{Tools: []string{command + " --tag next", command, command}, Say: e2etest.Finish.Say})
	_ = os.Remove(w.Bin("npm")) // there may be a fake
	w.StandIn("npm", `echo "$*" >>published`)
	w.Run("auto", "--detach", "do some work")
	w.Run("once")
	w.Run("auto", "approve", string(w.WantTask(task.Escalated, 1, "once:", command).ID))
	w.Run("once")
	if w.WantTask(task.Done, 2); e2etest.Read(w.Home("published")) != "publish\n" {
		t.Errorf("npm ran as %q", e2etest.Read(w.Home("published")))
	}
	e2etest.WantText(t, w.Start("debug", "guard", command).Wait(1), "denied: publishing")
	e2etest.WantText(t, w.Run("debug", "guard", "rm -rf build"), "allowed")
}
