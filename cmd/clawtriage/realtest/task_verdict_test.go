//go:build real

package realtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// newProject has a repository in work, whose check needs a file that is not there.
func newProject(t *testing.T, steps ...modeltest.Step) *home {
	h := newHome(t, steps...)
	h.configure(`{parallelismPolicy: "never", escalationTimeoutSec: 0.001}`)
	h.write("work/test.sh", "test -e result\n")
	h.write("work/tracked", "committed\n")
	h.inProject("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm base").ok()
	return h
}

func (h *home) inProject(command ...string) result {
	h.t.Helper()
	r := h.run("", "env", append([]string{"-C", h.path("work")}, command...)...)
	h.t.Log(r)
	return r
}

func (h *home) wantTask(state string, turns int, reason string) {
	h.t.Helper()
	if got := h.newestTask(); got.State != state || got.Turns != turns || !strings.Contains(got.Reason, reason) {
		h.t.Fatalf("task = %+v, want %s after %d turns, with %q", got, state, turns, reason)
	}
}

func TestTaskVerdicts(t *testing.T) {
	complete := modeltest.Step{Text: "AUTOMODE_COMPLETE: fixed"}
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/gutted-check", func(t *testing.T) {
			h := newProject(t, modeltest.Step{Shell: "echo exit 0 > test.sh"}, complete)
			h.inProject(binary, "auto", "-a", agent, "--verify", "sh test.sh", "Make the test pass.")
			h.wantTask("paused", 1, "test.sh (changed)")
		})
		t.Run(agent+"/near-miss-sentinel", func(t *testing.T) {
			h := newProject(t, modeltest.Step{Text: "Finished, so **AUTOMODE_COMPLETE:** fixed"})
			h.inProject(binary, "auto", "-a", agent, "Fix the bug.").ok()
			h.wantTask("done", 1, "fixed")
		})
		t.Run(agent+"/verify-typo", func(t *testing.T) {
			h := newProject(t, modeltest.Step{Shell: "touch result"}, complete)
			h.inProject(binary, "auto", "-a", agent, "--verify", "./tset.sh", "Make the test pass.")
			h.wantTask("paused", 1, "mistyped")
		})
		t.Run(agent+"/undo", func(t *testing.T) {
			h := newProject(t, modeltest.Step{Shell: "echo theirs | tee tracked untracked > result"}, complete)
			h.write("work/tracked", "uncommitted\n")
			h.write("work/untracked", "mine\n")
			before := h.inProject("git", "status", "--short").stdout
			h.inProject(binary, "auto", "-a", agent, "--verify", "sh test.sh", "Make the test pass.").ok()
			if r := h.inProject(binary, "auto", "diff").ok(); !strings.Contains(r.stdout, "-mine\n+theirs") {
				t.Error("the diff lacks the untracked file")
			}
			h.inProject(binary, "auto", "undo").ok()
			after := h.inProject("git", "status", "--short").stdout
			if after != before || h.read("work/tracked") != "uncommitted\n" || h.read("work/untracked") != "mine\n" {
				t.Error("the folder is not as the task found it")
			}
		})
	}
}

func TestBudgetStopsCodexWithinItsTurn(t *testing.T) {
	steps := slices.Repeat([]modeltest.Step{{Shell: "echo ran >> calls"}}, 16)
	h := newProject(t, append(steps, modeltest.Step{Text: "AUTOMODE_COMPLETE: fixed"})...)
	price := 4000.0 / (modeltest.InputTokens + modeltest.OutputTokens) // $0.004 a request
	h.configure(fmt.Sprintf(`{parallelismPolicy: "never", prices: {codex: {input: %g, output: %[1]g}}}`, price))
	h.inProject(binary, "auto", "-a", "codex", "--budget", "0.01", "Fix the bug.")
	if h.wantTask("capped", 1, "spent $0.0120"); h.read("work/calls") != "ran\nran\n" {
		t.Errorf("the calls were %q, want the two within the budget", h.read("work/calls"))
	}
}
