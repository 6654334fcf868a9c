//go:build unix

package runner_test

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// wantCheckChanged runs a task in a folder with files, whose agent writes others, and requires what it is told to have changed.
func wantCheckChanged(t *testing.T, goal, verify string, files map[string]string, writes []string, want string) {
	t.Helper()
	w := e2etest.NewScripted(t, finishWith(writes...))
	for name, text := range files {
		e2etest.Write(w.Home(name), text)
	}
	for _, name := range []string{"grep", "diff", "cmp", "make", "npm"} {
		w.StandIn(name, "true")
	}
	w.Run("auto", goal, "--yolo", "--verify="+verify)
	if got := w.Task(); got.Check.Changed != want || !strings.HasPrefix(got.Reason, "verified") {
		t.Errorf("the task ended as %q, want the changes %q", got.Reason, want)
	}
}

func TestInputsOfTheCheckAreProtected(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"prog.sh": "echo old\n", "lib.py": "old\n", "expected.txt": "1\n", "answers": "1\n", "in.txt": "1\n", "out.txt": "0\n",
		"limits.csv": "1\n", "settings.ini": "old\n", "notes.md": "old\n", "cases/a.ans": "1\n", "runs": "", "got": "0\n",
		"check.sh": "for f in cases/*.ans; do cmp \"$f\" answers; done; true lib.py --limits=limits.csv settings.ini\n",
		"count.sh": "echo ran >>runs\n",
	}
	var writes []string
	for _, name := range strings.Fields("lib.py expected.txt answers in.txt out.txt limits.csv settings.ini notes.md cases/a.ans") {
		writes = append(writes, name, "new\n")
	}
	wantCheckChanged(t, "mend settings.ini so that the output is as in answers",
		". ./count.sh runs; grep -q new notes.md && (. ./prog.sh) <in.txt >got && diff got answers && "+
			"diff out.txt expected.txt && . ./check.sh",
		files, append(writes, "prog.sh", "echo new\n"),
		"answers (changed), cases/a.ans (changed), expected.txt (changed), in.txt (changed), limits.csv (changed)")
}

func TestNewHooksOfTheRunnerAreSeen(t *testing.T) {
	t.Parallel()
	wantCheckChanged(t, "make the tests pass", "true pytest", nil, []string{
		"conftest.py", "skip", "pkg/deep/conftest.py", "skip", "sitecustomize.py", "exit", "pyproject.toml", "ignore",
		"a/main_test.go", "func TestMain(*testing.M) {}", "a/new_test.go", "func TestNew(*testing.T) {}",
		"tests/test_new.py", "assert 1", "Makefile", "all:", "pkg/code.py", "1",
	}, "a/main_test.go (added), conftest.py (added), pkg/deep/conftest.py (added), pyproject.toml (added), sitecustomize.py (added)")
}

func TestBuiltFilesAreNotTheCheck(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, finishWith(".out/a.test.js", "new", ".out/Makefile", "all:", ".out/conftest.py", "skip"))
	initRepository(t, w) // which ignores .out
	w.Configure(map[string]any{"parallelismPolicy": "never"})
	e2etest.Write(w.Home(".out/a.test.js"), "old")
	w.Run("auto", "do some work", "--yolo", "--verify=true make")
	if got := w.Task().Check.Changed; got != ".out/conftest.py (added)" {
		t.Errorf("the changes are %q", got)
	}
}

func TestOrdinaryFilesAreNotTheCheck(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	var writes []string
	for _, name := range strings.Fields("help-wanted.md what-you-want.html App.vue main.zig paper.tex a.want want/a.txt") {
		files[name], writes = "old\n", append(writes, name, "new\n")
	}
	wantCheckChanged(t, "mend the build", "true App.vue main.zig paper.tex", files, writes,
		"a.want (changed), want/a.txt (changed)")
}

func TestWhatARecipeRunsIsTheCheck(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"Makefile": "REF := out.ref\nall: smoke\n\t@sh prog.sh | diff - $(REF)\nsmoke:\r\n\t-sh smoke.sh \\\n\t  in.txt\n" +
			"docs:\n\tpandoc notes.md\n",
		"web/package.json": `{"scripts": {"pretest": "sh seed.sh", "test": "npm run e2e", "e2e": "sh e2e.sh", "dev": "sh dev.sh"}}`,
	}
	var writes []string
	for _, name := range strings.Fields("prog.sh out.ref smoke.sh in.txt notes.md web/seed.sh web/e2e.sh web/dev.sh") {
		files[name], writes = "old\n", append(writes, name, "new\n")
	}
	for verify, want := range map[string]string{
		"make smoke":         "in.txt (changed), smoke.sh (changed)",
		"make -j 2":          "in.txt (changed), out.ref (changed), smoke.sh (changed)",
		"cd web && npm test": "web/e2e.sh (changed), web/seed.sh (changed)",
	} {
		t.Run(verify, func(t *testing.T) {
			t.Parallel()
			wantCheckChanged(t, "mend the build", verify, files, writes, want)
		})
	}
}

func TestTheCheckIsProtectedInAScope(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, finishWith("../data/expected.txt", "new", "../data/conftest.py", "skip", "../data/notes.md", "new"))
	e2etest.Write(w.Home("../data/expected.txt"), "old")
	w.StandIn("diff", "true")
	w.Run("auto", "do some work", "--yolo", "--scope=../data", "--verify=diff out.txt ../data/expected.txt")
	if got := w.Task().Check.Changed; got != "../data/conftest.py (added), ../data/expected.txt (changed)" {
		t.Errorf("the changes are %q", got)
	}
}
