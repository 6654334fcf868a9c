//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

var finish = turn{Say: "AUTOMODE_COMPLETE: finished"}

func taskWorld(t *testing.T, turns ...turn) *world {
	w := newWorld(t)
	w.script(turns...)
	return w
}

// tasks are as stored, newest first.
func (w *world) tasks() []task.Task {
	return must(task.Open(must(home.Open(w.env))).All(""))
}

func (w *world) task() task.Task { return append(w.tasks(), task.Task{})[0] }

func (w *world) awaitTask(state task.State) task.Task {
	w.t.Helper()
	var t task.Task
	w.await("a task that is "+string(state), func() bool { t = w.task(); return t.State == state })
	return t
}

// wantTask requires the newest task's state, its turns and phrases of its reason.
func (w *world) wantTask(state task.State, turns int, reason ...string) task.Task {
	w.t.Helper()
	got := w.task()
	if got.State != state || got.Turns != turns {
		w.t.Fatalf("the task is %s after %d turns, want %s after %d\n%s", got.State, got.Turns, state, turns, w.run("auto", "logs", string(got.ID)))
	}
	wantText(w.t, got.Reason, reason...)
	return got
}

func TestOnlyVerifyCompletesATask(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Say: "Looking.", Tools: []string{"echo hello"}}, finish, turn{Say: finish.Say, Tools: []string{"echo >result"}})
	w.run("auto", "make the result", "--verify", `[ -e result ] || { echo AUTOMODE_COMPLETE: "no $((6*7)) yet"; exit 3; }`)
	got := w.wantTask(task.Done, 3, "verified")
	wantText(t, w.launch(3).Prompt, "make the result", "> AUTOMODE_COMPLETE: no 42 yet", "exit status 3")
	if !slices.Contains(w.launch(2).Args, got.Thread.Conversation) || got.Usage.CostUSD == nil || got.ToolCalls != 2 {
		t.Errorf("turn 2 had the arguments %q; task: %+v", w.launch(2).Args, got)
	}
}

func TestCapsSayWhichWasReached(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flag  string
		first turn
		turns int
	}{
		"turns":    {"--turns=2", turn{}, 2},
		"budget":   {"--budget=0.0001", turn{}, 1},
		"duration": {"--duration=1m", turn{Say: "AUTOMODE_RESCHEDULE: 61 | later"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := taskWorld(t, tc.first)
			w.start("auto", "do some work", tc.flag).wait(1)
			w.wantTask(task.Capped, tc.turns, name+" cap")
		})
	}
}

func TestDetachedTaskWaitsUntilItIsDue(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"}, finish)
	w.run("auto", "--detach", "do some work")
	w.wantLaunches(0)
	w.quiet("once")
	id := w.wantTask(task.Waiting, 1, "the build").ID
	w.quiet("once")
	w.wantLaunches(1)
	w.run("auto", "resume", string(id))
	wantText(t, w.run("once"), "is done")
	wantText(t, w.launch(2).Prompt, "> the build")
}

func TestEscalation(t *testing.T) {
	t.Parallel()
	ask := turn{Say: "AUTOMODE_ESCALATE: block | may I?"}
	w := taskWorld(t, ask, ask, finish)
	p := w.start("auto", "do some work")
	id := string(w.awaitTask(task.Escalated).ID)
	w.run("auto", "deny", id)
	wantText(t, w.launch(2).Prompt, "denied your request")
	w.await("the second question", func() bool { return w.task().Asked == 2 })
	w.run("auto", "approve", id)
	p.wait(0)
	wantText(t, w.launch(3).Prompt, "approved your request")
	w.start("auto", "approve", id).wait(1)
}

func TestUnansweredEscalationPauses(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Say: "AUTOMODE_ESCALATE: may I?"}, finish)
	w.configure(map[string]any{"escalationTimeoutSec": 0.001})
	w.start("auto", "do some work").wait(1)
	id := string(w.wantTask(task.Paused, 1, "may I?").ID)
	wantText(t, w.start("auto", "resume", id).wait(1), "needs an answer")
	w.run("auto", "approve", id)
	w.wantTask(task.Done, 2)
}

func TestFailedTurnsEscalate(t *testing.T) {
	t.Parallel()
	w := taskWorld(t)
	w.uninstall("codex")
	w.run("auto", "--detach", "--autonomy=strict", "do some work")
	w.uninstall("claude")
	w.run("once")
	id := w.task().ID
	if got := w.task(); got.State != task.Escalated || got.Failures != 2 {
		t.Fatalf("task: %+v", got)
	}
	w.run("auto", "deny", string(id))
	w.awaitTask(task.Stopped)
}

func TestFallback(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Capture: "http-429", Exit: 1}, finish)
	w.run("auto", "-a", "codex", "do some work")
	if got := w.wantTask(task.Done, 1); got.Agent() != "claude" || got.Recent[0].Class != "rateLimited" {
		t.Errorf("turns: %+v", got.Recent)
	}
}

func TestAuthorisationErrorIsFatalAndRunsOnFail(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Capture: "http-401", Exit: 1}, finish)
	w.start("auto", "do some work", "--on-fail", "goal tidy up", "--on-done", "goal celebrate").wait(1)
	w.wantLaunches(2)
	wantText(t, w.launch(2).Prompt, "tidy up")
	if all := w.tasks(); len(all) != 2 || all[1].State != task.Failed || all[1].Next != all[0].ID {
		t.Errorf("tasks: %+v", all)
	}
}

// Invariant 7: only the agent gets the goal as typed.
func TestGoalIsStoredRedacted(t *testing.T) {
	t.Parallel()
	w, secret := taskWorld(t, finish), "ghp_"+strings.Repeat("a1B2", 9)
	wantText(t, w.run("auto", "rotate "+secret), "done")
	wantText(t, w.launch(1).Prompt, secret)
	if found, _ := exec.CommandContext(t.Context(), "grep", "-r", secret, w.home(".clawtriage")).Output(); len(found) > 0 {
		t.Errorf("the secret was kept: %s", found)
	}
}

// gitWorld has a clean repository as its home's work folder, and a plan for two workers as its first turn.
func gitWorld(t *testing.T, confidence string, turns ...turn) *world {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	plan := turn{Say: `Plan: {"plan": "halve it", "confidence": ` + confidence + `, "workers": [{"goal": "left"}, {"goal": "right"}]}`}
	w := taskWorld(t, append([]turn{plan}, turns...)...)
	must(0, os.Symlink(git, w.bin("git")))
	write(w.home(".gitignore"), ".*\n")
	write(w.home("shared"), "base\n")
	for _, args := range []string{"init -q", "add shared", "-c user.name=t -c user.email=t@example.com commit -qm base"} {
		cmd := exec.CommandContext(t.Context(), git, strings.Fields(args)...)
		cmd.Dir, cmd.Env = w.home(), w.env
		must(cmd.Output())
	}
	return w
}

func TestWorkersRunSideBySideAndAreIntegrated(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9",
		turn{Block: true, Write: map[string]string{"a": "a\n", "shared": "one\n"}},
		turn{Block: true, Write: map[string]string{"b": "b\n", "shared": "two\n"}}, finish)
	p := w.start("auto", "do some work")
	if first, second := w.launch(2).Dir, w.launch(3).Dir; first == second || first == w.home() {
		t.Errorf("the workers are in %s and %s", first, second)
	}
	w.release(2)
	w.release(3)
	p.wait(0)
	w.wantTask(task.Done, 1)
	wantText(t, w.launch(4).Prompt, "in the folder already", "worker-2.patch")
	if exists(w.home("a")) == exists(w.home("b")) || read(w.home("shared")) == "base\n" || exists(w.launch(2).Dir) {
		t.Error("want one of the conflicting changes whole, and no worktree left")
	}
}

func TestDoubtfulPlanAsksAndDirtyTreeTakesTurns(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.4", turn{}, turn{}, finish)
	write(w.home("shared"), "uncommitted\n")
	p := w.start("auto", "do some work")
	id := w.awaitTask(task.Escalated).ID
	w.wantTask(task.Escalated, 0, "confidence is only 0.4", "worker-2: right")
	w.run("auto", "approve", string(id))
	p.wait(0)
	if w.wantLaunches(4); w.launch(2).Dir != w.home() || w.launch(3).Dir != w.home() {
		t.Error("the workers left the folder that has the uncommitted changes")
	}
}

// BenchmarkTaskTurn reports what a turn costs beyond running its agent: claim, keeper, guard and records.
func BenchmarkTaskTurn(b *testing.B) {
	const turns = 20
	var supervised, bare time.Duration
	for b.Loop() {
		w := newWorld(b)
		start := time.Now()
		w.start("auto", "do some work", fmt.Sprint("--turns=", turns)).wait(1)
		supervised += time.Since(start)
		w.wantTask(task.Capped, turns)

		start = time.Now()
		for range turns {
			cmd := exec.CommandContext(b.Context(), w.bin("claude"), "-p")
			cmd.Env = w.env
			must(cmd.Output())
		}
		bare += time.Since(start)
	}
	b.ReportMetric(float64((supervised-bare).Milliseconds())/float64(b.N*turns), "ms-added/turn")
}
