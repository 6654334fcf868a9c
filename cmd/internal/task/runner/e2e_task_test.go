//go:build unix

package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestOnlyVerifyCompletesATask(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: "Looking.", Tools: []string{"echo hello"}}, e2etest.Finish, fake.Turn{Say: e2etest.Finish.Say, Tools: []string{"echo >result"}})
	w.Run("auto", "make the result", "--verify", `[ -e result ] || { echo AUTOMODE_COMPLETE: "no $((6*7)) yet"; exit 3; }`)
	got := w.WantTask(task.Done, 3, "verified")
	e2etest.WantText(t, w.Launch(3).Prompt, "make the result", "> AUTOMODE_COMPLETE: no 42 yet", "exit status 3")
	if !slices.Contains(w.Launch(2).Args, got.Thread.Conversation) || got.Usage.CostUSD == nil || got.ToolCalls != 2 {
		t.Errorf("turn 2 had the arguments %q; task: %+v", w.Launch(2).Args, got)
	}
}

func TestCapsSayWhichWasReached(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flag  string
		first fake.Turn
		turns int
	}{
		"turns":    {"--turns=2", fake.Turn{}, 2},
		"budget":   {"--budget=0.0001", fake.Turn{}, 1},
		"duration": {"--duration=1m", fake.Turn{Say: "AUTOMODE_RESCHEDULE: 61 | later"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewScripted(t, tc.first)
			w.Start("auto", "do some work", tc.flag).Wait(1)
			w.WantTask(task.Capped, tc.turns, name+" cap")
		})
	}
}

func TestDetachedTaskWaitsUntilItIsDue(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"}, e2etest.Finish)
	w.Run("auto", "--detach", "do some work")
	w.WantLaunches(0)
	w.Quiet("once")
	id := w.WantTask(task.Waiting, 1, "the build").ID
	w.Quiet("once")
	w.WantLaunches(1)
	w.Run("auto", "resume", string(id))
	e2etest.WantText(t, w.Run("once"), "is done")
	e2etest.WantText(t, w.Launch(2).Prompt, "> the build")
}

func TestEscalation(t *testing.T) {
	t.Parallel()
	ask := fake.Turn{Say: "AUTOMODE_ESCALATE: block | may I?"}
	w := e2etest.NewScripted(t, ask, ask, e2etest.Finish)
	p := w.Start("auto", "do some work")
	id := string(w.AwaitTask(task.Escalated).ID)
	w.Run("auto", "deny", id)
	e2etest.WantText(t, w.Launch(2).Prompt, "denied your request")
	w.Await("the second question", func() bool { return w.Task().Asked == 2 })
	w.Run("auto", "approve", id)
	p.Wait(0)
	e2etest.WantText(t, w.Launch(3).Prompt, "approved your request")
	w.Start("auto", "approve", id).Wait(1)
}

func TestUnansweredEscalationPauses(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_ESCALATE: may I?"}, e2etest.Finish)
	w.Configure(map[string]any{"escalationTimeoutSec": 0.001})
	w.Start("auto", "do some work").Wait(1)
	id := string(w.WantTask(task.Paused, 1, "may I?").ID)
	e2etest.WantText(t, w.Start("auto", "resume", id).Wait(1), "needs an answer")
	w.Run("auto", "approve", id)
	w.WantTask(task.Done, 2)
}

func TestFailedTurnsEscalate(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t)
	w.Uninstall("codex")
	w.Run("auto", "--detach", "--autonomy=strict", "do some work")
	w.Uninstall("claude")
	w.Run("once")
	id := w.Task().ID
	if got := w.Task(); got.State != task.Escalated || got.Failures != 2 {
		t.Fatalf("task: %+v", got)
	}
	w.Run("auto", "deny", string(id))
	w.AwaitTask(task.Stopped)
}

func TestFallback(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Capture: "http-429", Exit: 1}, e2etest.Finish)
	w.Run("auto", "-a", "codex", "do some work")
	if got := w.WantTask(task.Done, 1); got.Agent() != "claude" || got.Recent[0].Class != "rateLimited" {
		t.Errorf("turns: %+v", got.Recent)
	}
}

func TestAuthorisationErrorIsFatalAndRunsOnFail(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Capture: "http-401", Exit: 1}, e2etest.Finish)
	w.Start("auto", "do some work", "--on-fail", "goal tidy up", "--on-done", "goal celebrate").Wait(1)
	w.WantLaunches(2)
	e2etest.WantText(t, w.Launch(2).Prompt, "tidy up")
	if all := w.Tasks(); len(all) != 2 || all[1].State != task.Failed || all[1].Next != all[0].ID {
		t.Errorf("tasks: %+v", all)
	}
}

// Invariant 7: only the agent gets the goal as typed.
func TestGoalIsStoredRedacted(t *testing.T) {
	t.Parallel()
	w, secret := e2etest.NewScripted(t, e2etest.Finish), "ghp_"+strings.Repeat("a1B2", 9)
	e2etest.WantText(t, w.Run("auto", "rotate "+secret), "done")
	e2etest.WantText(t, w.Launch(1).Prompt, secret)
	if found, _ := exec.CommandContext(t.Context(), "grep", "-r", secret, w.Home(".clawtriage")).Output(); len(found) > 0 {
		t.Errorf("the secret was kept: %s", found)
	}
}

// gitWorld has a clean repository as its home's work folder, and a plan for two workers as its first turn.
func gitWorld(t *testing.T, confidence string, turns ...fake.Turn) *e2etest.World {
	plan := fake.Turn{Say: `Plan: {"plan": "halve it", "confidence": ` + confidence + `, "workers": [{"goal": "left"}, {"goal": "right"}]}`}
	w := e2etest.NewScripted(t, append([]fake.Turn{plan}, turns...)...)
	initRepository(t, w)
	return w
}

// initRepository makes the home a git repository, with one file.
func initRepository(t *testing.T, w *e2etest.World) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	e2etest.Must(0, os.Symlink(git, w.Bin("git")))
	e2etest.Write(w.Home(".gitignore"), ".*\n")
	e2etest.Write(w.Home("shared"), "base\n")
	for _, args := range []string{"init -q", "add shared", "-c user.name=t -c user.email=t@example.com commit -qm base"} {
		cmd := exec.CommandContext(t.Context(), git, strings.Fields(args)...)
		cmd.Dir, cmd.Env = w.Home(), w.Env
		e2etest.Must(cmd.Output())
	}
}

func TestWorkersRunSideBySideAndAreIntegrated(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9",
		fake.Turn{Block: true, Write: map[string]string{"a": "a\n", "shared": "one\n"}},
		fake.Turn{Block: true, Write: map[string]string{"b": "b\n", "shared": "two\n"}}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	if first, second := w.Launch(2).Dir, w.Launch(3).Dir; first == second || first == w.Home() {
		t.Errorf("the workers are in %s and %s", first, second)
	}
	w.Release(2)
	w.Release(3)
	p.Wait(0)
	w.WantTask(task.Done, 1, "did not apply", "worker-2.patch")
	e2etest.WantText(t, w.Launch(4).Prompt, "in the folder already", "worker-2.patch")
	if e2etest.Exists(w.Home("a")) == e2etest.Exists(w.Home("b")) || e2etest.Read(w.Home("shared")) == "base\n" || e2etest.Exists(w.Launch(2).Dir) {
		t.Error("want one of the conflicting changes whole, and no worktree left")
	}
}

func TestDoubtfulPlanAsksAndDirtyTreeTakesTurns(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.4", fake.Turn{}, fake.Turn{}, e2etest.Finish)
	e2etest.Write(w.Home("shared"), "uncommitted\n")
	p := w.Start("auto", "do some work")
	id := w.AwaitTask(task.Escalated).ID
	w.WantTask(task.Escalated, 0, "confidence is only 0.4", "worker-2: right")
	w.Run("auto", "approve", string(id))
	p.Wait(0)
	if w.WantLaunches(4); w.Launch(2).Dir != w.Home() || w.Launch(3).Dir != w.Home() {
		t.Error("the workers left the folder that has the uncommitted changes")
	}
}

// BenchmarkTaskTurn reports what a turn costs beyond running its agent: claim, keeper, guard and records.
func BenchmarkTaskTurn(b *testing.B) {
	const turns = 20
	var supervised, bare time.Duration
	for b.Loop() {
		w := e2etest.New(b)
		start := time.Now()
		w.Start("auto", "do some work", fmt.Sprint("--turns=", turns)).Wait(1)
		supervised += time.Since(start)
		w.WantTask(task.Capped, turns)

		start = time.Now()
		for range turns {
			cmd := exec.CommandContext(b.Context(), w.Bin("claude"), "-p")
			cmd.Env = w.Env
			e2etest.Must(cmd.Output())
		}
		bare += time.Since(start)
	}
	b.ReportMetric(float64((supervised-bare).Milliseconds())/float64(b.N*turns), "ms-added/turn")
}
