//go:build unix

package runner_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestDiffAndUndo(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"git", "plain folder"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			turn := finishWith("shared", "theirs\n", "new/file", "made\n", "later", "theirs\n")
			turn.Run = [][]string{{"/bin/rm", "untracked"}}
			w := e2etest.NewScripted(t, turn)
			w.Configure(map[string]any{"parallelismPolicy": "never"})
			if where == "git" {
				initRepository(t, w)
			}
			found := map[string]string{"shared": "uncommitted\n", "untracked": "mine\n", "later": "mine\n"}
			for name, text := range found {
				e2etest.Write(w.Home(name), text)
			}
			index := e2etest.Read(w.Home(".git/index"))

			out := w.Run("auto", "do some work")
			id := string(w.Task().ID)
			e2etest.WantText(t, out, "later, new/file, shared, untracked", "auto diff "+id, "auto undo "+id)
			e2etest.Write(w.Home("later"), "edited since\n")
			e2etest.WantText(t, w.Run("auto", "diff"), "-uncommitted\n+theirs", "+++ b/new/file", "-mine")
			if stat := w.Run("auto", "diff", id, "--stat"); strings.Count(stat, "\n") != 4 || !strings.Contains(stat, "+1 -1") {
				t.Errorf("--stat printed:\n%s", stat)
			}

			e2etest.WantText(t, w.Run("auto", "undo"), "edited since", "later")
			found["later"] = "edited since\n"
			for name, want := range found {
				if got := e2etest.Read(w.Home(name)); got != want {
					t.Errorf("%s holds %q, want %q", name, got, want)
				}
			}
			if e2etest.Exists(w.Home("new")) || e2etest.Read(w.Home(".git/index")) != index {
				t.Error("the task's folder is still there, or the index was touched")
			}
		})
	}
}

func TestUndoAsksOnATerminal(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, finishWith("made", "x"))
	w.Run("auto", "do some work")
	console := w.StartOnTerminal("auto", "undo")
	w.AwaitOutput(console.Process, "[y/N]")
	console.Press("n\n")
	e2etest.WantText(t, console.Wait(1), "To remove: made", "nothing was undone")
	elsewhere := exec.CommandContext(t.Context(), w.Bin("clawtriage"), "auto", "undo")
	elsewhere.Env, elsewhere.Dir = w.Env, w.Temp()
	out, _ := elsewhere.CombinedOutput() // the output tells
	e2etest.WantText(t, string(out), "no task has worked in this folder")
	e2etest.Must(os.Stat(w.Home("made")))
}

func TestNoteReachesTheNextTurn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true, Say: e2etest.Finish.Say}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	w.Launch(1)
	w.Run("auto", "say", string(w.Task().ID), "use", "tabs")
	w.Release(1)
	p.Wait(0)
	e2etest.WantText(t, w.Launch(2).Prompt, "note from the operator", "use tabs")
}

func TestResumeAndContinueKeepTheConversation(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{}, e2etest.Finish, e2etest.Finish)
	w.Start("auto", "do some work", "--turns=1", "--verify=true").Wait(1)
	first := w.WantTask(task.Capped, 1)
	id := string(first.ID)
	e2etest.WantText(t, w.Start("auto", "resume", id, "--turns=1").Wait(1), "--turns above that")
	w.Run("auto", "resume", id, "--turns=3")
	w.WantTask(task.Done, 2, "verified")
	w.Run("auto", "continue", id, "now the docs")
	e2etest.WantText(t, w.Launch(3).Prompt, "now the docs")
	for n := 2; n <= 3; n++ {
		if args := w.Launch(n).Args; !slices.Contains(args, first.Thread.Conversation) {
			t.Errorf("launch %d began a new conversation: %q", n, args)
		}
	}
}

func TestWordsThatAreGoalsAndWordsOfTheAutomodePlugin(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t)
	for _, goal := range []string{"undo the last migration", "diff two files", "say hello to all", "continue the port"} {
		if w.Run(append([]string{"auto"}, strings.Fields(goal+" --detach")...)...); w.Task().Spec.Goal != goal {
			t.Errorf("the goal is %q, want %q", w.Task().Spec.Goal, goal)
		}
	}
	e2etest.WantText(t, w.Start("auto", "undo", "0123abcd").Wait(1), "0123abcd")
	e2etest.WantText(t, w.Start("auto", "super-yolo").Wait(1), "one task at a time")
	w.Start("auto", "autonomy", "super-yolo").Wait(1)
	e2etest.WantText(t, w.Start("auto", "udno").Wait(1), "did you mean undo")
	if n := len(w.Tasks()); n != 4 {
		t.Errorf("there are %d tasks, want 4", n)
	}

	w.Configure(map[string]any{"healthProbeEnabled": true, "backend": "acpx", "autonomy": "high", "defaultAgent": "auto"})
	if w.Run("auto", "--detach", "do some work", "--backend=acpx"); w.Task().Spec.Autonomy != "high" {
		t.Errorf("spec: %+v", w.Task().Spec)
	}
	w.Run("auto", "--detach", "do some work", "--backend=claude-acp", "--autonomy=super-yolo")
	if spec := w.Task().Spec; !spec.Unsafe || spec.Autonomy != task.Yolo || spec.Agent != "claude" {
		t.Errorf("spec: %+v", spec)
	}
	for key, want := range map[string]string{"autonomy": "autonomy", "telegram": "notify.telegram", "stateDir": "CLAWTRIAGE_HOME"} {
		w.Configure(map[string]any{key: "super-yolo"})
		e2etest.WantText(t, w.Start("auto", "--detach", "do some work").Wait(1), want)
	}
}
