//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

const sayComplete = "AUTOMODE_COMPLETE: finished"

func TestAutoExitsZeroOnlyIfTheWholeChainIsDone(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Script(fake.Turn{Say: sayComplete}, fake.Turn{}, fake.Turn{Say: sayComplete})
	p := w.Start("auto", "first", "goal", "--json", "--on-done", `/automode goal 'pay $HOME; *' --turns 1 --on-fail "say sorry"`)
	p.Wait(1)
	var list display.TaskList
	e2etest.Must(0, json.Unmarshal([]byte(e2etest.Read(p.Stdout)), &list))
	var got []string
	for _, each := range list.Tasks {
		got = append(got, each.Goal+" is "+string(each.State))
	}
	e2etest.WantText(t, strings.Join(got, ", "), "first goal is done, pay $HOME; * is capped, say sorry is done")
}

func TestAutoIsPausedByCtrlCAlone(t *testing.T) {
	t.Parallel()
	for sig, want := range map[syscall.Signal]task.State{syscall.SIGINT: task.Paused, syscall.SIGTERM: task.Queued, syscall.SIGHUP: task.Queued} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			w.Script(fake.Turn{Block: true}, fake.Turn{Say: sayComplete})
			p := w.Start("auto", "tidy up")
			w.Launch(1)
			p.Signal(sig)
			e2etest.WantText(t, p.Wait(1), "is "+string(want), "clawtriage auto resume ")
			e2etest.WantText(t, w.Run("auto", "resume"), "is done: finished")
		})
	}
}

func TestAutoAnswerAttendsAndCarriesItsNote(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Script(fake.Turn{Say: "AUTOMODE_ESCALATE: warn | may I drop the table?"}, fake.Turn{Say: sayComplete})
	p := w.Start("auto", "tidy up")
	w.AwaitOutput(p, "clawtriage auto deny ")
	p.Signal(syscall.SIGINT)
	e2etest.WantText(t, p.Wait(1), "may I drop the table?", "is paused")
	e2etest.WantText(t, w.Run("auto", "deny", "rename it instead"), "is done")
	e2etest.WantText(t, w.Launch(2).Prompt, "denied", "rename it instead")
}

// A follow-up must never take a subcommand for the start of a goal.
func TestAutoSubcommandsAreKnownToFollowUps(t *testing.T) {
	for _, sub := range newApp().autoCommand().Commands() {
		creates := sub.Flags().Lookup("on-done") != nil && sub.Name() != "shadow"
		for _, name := range append(sub.Aliases, sub.Name()) {
			if slices.Contains(taskflags.Others, name) == creates {
				t.Errorf("request.Others is wrong about %s", name)
			}
		}
	}
}

func TestAutoShadow(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	w := e2etest.New(t)
	e2etest.Must(0, os.Symlink(git, w.Bin("git")))
	w.Configure(map[string]any{"metrics.textfileDir": w.Temp()})
	e2etest.Write(w.Home(".gitignore"), ".*\n")
	e2etest.Write(w.Home("notes"), "old\n")
	inRepo := func(args ...string) {
		cmd := exec.Command(git, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = w.Home(), w.Env
		e2etest.Must(cmd.Output())
	}
	inRepo("init")
	args := []string{"auto", "shadow", "-a", "claude", "-a", "codex", "rewrite the notes"}
	e2etest.WantText(t, w.Start(args...).Wait(1), "commit or stash")
	inRepo("add", ".")
	inRepo("commit", "-m", "start")
	work := fake.Turn{Tools: []string{"echo new > notes; echo more > extra"}, Say: sayComplete}
	w.Script(work, work)
	var result display.Comparison
	if w.Decode(&result, args...); len(result.Tasks) != 2 || e2etest.Read(w.Home("notes")) != "old\n" {
		t.Fatalf("got %+v, and the notes say %q", result, e2etest.Read(w.Home("notes")))
	}
	for i, each := range result.Tasks {
		if string(each.Agent) != args[3+2*i] || *each.Changes != (runner.Changes{Files: 2, Added: 2, Removed: 1}) ||
			e2etest.Read(filepath.Join(each.Worktree, "notes")) != "new\n" || (each.CostUSD == nil) != (each.Agent == "codex") {
			t.Errorf("got %+v with %+v", each, each.Changes)
		}
	}
	e2etest.WantText(t, w.Run("auto", "ledger"), "at least $0.", "(1 of unknown cost)")
	w.Run("once")
	metrics := e2etest.Read(e2etest.Must(filepath.Glob(filepath.Join(w.Temp(), "*.prom")))[0])
	e2etest.WantText(t, metrics, `agent="codex",state="done"} 1`, `agent="claude"} 0.`, "clawtriage_task_tool_calls{")
	if _, turns, _ := strings.Cut(metrics, "\nclawtriage_task_turns{"); !strings.Contains(strings.Split(turns, "\n")[0], "} 2") || strings.Contains(metrics, `agent="codex"}`) {
		t.Errorf("want 2 turns, and no cost for codex:\n%s", metrics)
	}
}
