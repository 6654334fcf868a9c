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
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

const sayComplete = "AUTOMODE_COMPLETE: finished"

func TestAutoExitsZeroOnlyIfTheWholeChainIsDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.script(turn{Say: sayComplete}, turn{}, turn{Say: sayComplete})
	p := w.start("auto", "first", "goal", "--json", "--on-done", `/automode goal 'pay $HOME; *' --turns 1 --on-fail "say sorry"`)
	p.wait(1)
	var list display.TaskList
	must(0, json.Unmarshal([]byte(read(p.stdout)), &list))
	var got []string
	for _, each := range list.Tasks {
		got = append(got, each.Goal+" is "+string(each.State))
	}
	wantText(t, strings.Join(got, ", "), "first goal is done, pay $HOME; * is capped, say sorry is done")
}

func TestAutoIsPausedByCtrlCAlone(t *testing.T) {
	t.Parallel()
	for sig, want := range map[syscall.Signal]task.State{syscall.SIGINT: task.Paused, syscall.SIGTERM: task.Queued, syscall.SIGHUP: task.Queued} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.script(turn{Block: true}, turn{Say: sayComplete})
			p := w.start("auto", "tidy up")
			w.launch(1)
			p.signal(sig)
			wantText(t, p.wait(1), "is "+string(want), "clawtriage auto resume ")
			wantText(t, w.run("auto", "resume"), "is done: finished")
		})
	}
}

func TestAutoAnswerAttendsAndCarriesItsNote(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.script(turn{Say: "AUTOMODE_ESCALATE: warn | may I drop the table?"}, turn{Say: sayComplete})
	p := w.start("auto", "tidy up")
	w.awaitOutput(p, "clawtriage auto deny ")
	p.signal(syscall.SIGINT)
	wantText(t, p.wait(1), "may I drop the table?", "is paused")
	wantText(t, w.run("auto", "deny", "rename it instead"), "is done")
	wantText(t, w.launch(2).Prompt, "denied", "rename it instead")
}

// A follow-up must never take a subcommand for the start of a goal.
func TestAutoSubcommandsAreKnownToFollowUps(t *testing.T) {
	for _, sub := range new(app).autoCommand().Commands() {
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
	w := newWorld(t)
	must(0, os.Symlink(git, w.bin("git")))
	w.configure(map[string]any{"metrics.textfileDir": w.temp()})
	write(w.home(".gitignore"), ".*\n")
	write(w.home("notes"), "old\n")
	inRepo := func(args ...string) {
		cmd := exec.Command(git, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = w.home(), w.env
		must(cmd.Output())
	}
	inRepo("init")
	args := []string{"auto", "shadow", "-a", "claude", "-a", "codex", "rewrite the notes"}
	wantText(t, w.start(args...).wait(1), "commit or stash")
	inRepo("add", ".")
	inRepo("commit", "-m", "start")
	work := turn{Tools: []string{"echo new > notes; echo more > extra"}, Say: sayComplete}
	w.script(work, work)
	var result display.Comparison
	if w.decode(&result, args...); len(result.Tasks) != 2 || read(w.home("notes")) != "old\n" {
		t.Fatalf("got %+v, and the notes say %q", result, read(w.home("notes")))
	}
	for i, each := range result.Tasks {
		if string(each.Agent) != args[3+2*i] || *each.Changes != (runner.Changes{Files: 2, Added: 2, Removed: 1}) ||
			read(filepath.Join(each.Worktree, "notes")) != "new\n" || (each.CostUSD == nil) != (each.Agent == "codex") {
			t.Errorf("got %+v with %+v", each, each.Changes)
		}
	}
	wantText(t, w.run("auto", "ledger"), "at least $0.", "(1 of unknown cost)")
	w.run("once")
	metrics := read(must(filepath.Glob(filepath.Join(w.temp(), "*.prom")))[0])
	wantText(t, metrics, `agent="codex",state="done"} 1`, `agent="claude"} 0.`, "clawtriage_task_tool_calls{")
	if _, turns, _ := strings.Cut(metrics, "\nclawtriage_task_turns{"); !strings.Contains(strings.Split(turns, "\n")[0], "} 2") || strings.Contains(metrics, `agent="codex"}`) {
		t.Errorf("want 2 turns, and no cost for codex:\n%s", metrics)
	}
}
