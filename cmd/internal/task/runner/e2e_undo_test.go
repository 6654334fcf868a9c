//go:build unix

package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// script is a turn that runs a shell script, and then says that the task is complete.
func script(text string) fake.Turn {
	setup := "export PATH='" + os.Getenv("PATH") + "'; "
	return fake.Turn{Say: e2etest.Finish.Say, Run: [][]string{{"/bin/sh", "-ec", setup + text}}}
}

// sh runs a script as the user, in the task's folder.
func sh(w *e2etest.World, text string) string {
	w.T.Helper()
	argv := script(text).Run[0]
	cmd := exec.CommandContext(w.T.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = w.Home(), w.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.T.Fatalf("%s: %v\n%s", text, err, out)
	}
	return string(out)
}

// project is a repository that ignores dot files, databases, dist and node_modules, as the user's script leaves it.
func project(t *testing.T, setup string, turns ...fake.Turn) *e2etest.World {
	t.Parallel()
	w := e2etest.NewScripted(t, turns...)
	w.Configure(map[string]any{"parallelismPolicy": "never"})
	initRepository(t, w)
	sh(w, `git config user.name t; git config user.email t@example.com
		printf '*.db\ndist\nnode_modules\n' >>.gitignore; `+setup)
	return w
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if path := filepath.Join(dir, name); e2etest.Read(path) != text || (text == "" && e2etest.Exists(path)) {
			t.Errorf("%s holds %q, want %q", path, e2etest.Read(path), text)
		}
	}
}

func undo(w *e2etest.World) (keptIn string) {
	var done struct{ KeptIn string }
	w.Decode(&done, "auto", "undo")
	return done.KeptIn
}

// Invariant 9.
func TestUndoSetsAsideWhatTheUserWroteDuringTheTask(t *testing.T) {
	w := project(t, "", fake.Turn{Block: true, Say: e2etest.Finish.Say})
	p := w.Start("auto", "do some work")
	w.Launch(1)
	sh(w, "echo edit >shared; mkdir notes; echo idea >notes/new")
	w.Release(1)
	p.Wait(0)
	keptIn := undo(w)
	wantFiles(t, w.Home(), map[string]string{"shared": "base\n", "notes": ""})
	e2etest.Must(0, os.RemoveAll(w.Own("tasks"))) // as retention does
	wantFiles(t, keptIn, map[string]string{"shared": "edit\n", "notes/new": "idea\n"})
}

func TestUndoPutsBackIgnoredFilesAndScopes(t *testing.T) {
	w := project(t, `echo mine >.env; echo rows >dev.db; echo sample >env.example; mkdir dist ../common
		mkdir -m 700 .keys; echo key >.keys/id; echo lib >../common/lib`,
		script("cp env.example .env; rm -r dev.db .keys; echo built >dist/app; echo broken >../common/lib"))
	out := w.Run("auto", "do some work", "--scope", "../common")
	e2etest.WantText(t, out, ".env", "dev.db", "../common/lib")
	diff := w.Run("auto", "diff")
	if e2etest.WantText(t, diff, ".env was changed", "dev.db was deleted", "+broken"); strings.Contains(diff, "mine") {
		t.Errorf("the diff shows an ignored file:\n%s", diff)
	}
	e2etest.WantText(t, w.Run("auto", "undo"), "Set aside", w.Own("set-aside"))
	wantFiles(t, w.Home(), map[string]string{".env": "mine\n", "dev.db": "rows\n", "dist/app": "", "../common/lib": "lib\n"})
	if !e2etest.Exists(w.Home("dist")) || e2etest.Must(os.Stat(w.Home(".keys"))).Mode().Perm() != 0o700 {
		t.Error("an empty folder is gone, or a private one is open to others")
	}
	e2etest.WantText(t, sh(w, "grep -rh . .clawtriage/set-aside"), "sample", "built", "broken")
}

func TestWhatIsLeftOutIsNamedIfItChanged(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, script("echo theirs >small; echo more >>video; rm node_modules/a/index.js"))
	sh(w, "echo mine >small; touch video still; mkdir -p node_modules/a lib/node_modules; touch node_modules/a/index.js")
	for _, name := range []string{"video", "still"} {
		e2etest.Must(0, os.Truncate(w.Home(name), 300<<20))
	}
	for _, out := range []string{w.Run("auto", "do some work"), w.Run("auto", "diff"), w.Run("auto", "undo")} {
		e2etest.WantText(t, out, "small", "video", "node_modules/", "no copy")
		if strings.Contains(out, "still") || strings.Contains(out, "lib/") {
			t.Errorf("it names what did not change:\n%s", out)
		}
	}
	if wantFiles(t, w.Home(), map[string]string{"small": "mine\n"}); !e2etest.Exists(w.Home("video")) {
		t.Error("the large file is gone")
	}
}

const (
	gitState  = "git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true; git status --porcelain=v2"
	dirty     = "echo draft >draft; echo staged >shared; git add shared; echo unstaged >shared; echo x >soon; git add -N soon"
	commitAll = "echo work >work; git add -A; git commit -qm green"
)

func TestUndoPutsGitBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, work string }{
		"commit":       {dirty, commitAll},
		"only commit":  {dirty, "git commit -qam green"},
		"amend":        {dirty, commitAll + " --amend"},
		"new branch":   {dirty, "git checkout -qb fix; " + commitAll},
		"merged":       {"", "git checkout -qb fix; " + commitAll + "; git checkout -q -; git merge -q fix"},
		"detached":     {"git checkout -q --detach", commitAll},
		"first commit": {"git checkout -q --orphan fresh", commitAll},
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t, c.setup, script(c.work))
			before := sh(w, gitState)
			e2etest.WantText(t, w.Run("auto", "do some work"), "auto undo")
			commit := sh(w, "git rev-parse HEAD")
			e2etest.WantText(t, w.Run("auto", "undo"), "Git")
			if after := sh(w, gitState); after != before {
				t.Errorf("git was:\n%s\nand is:\n%s", before, after)
			}
			e2etest.WantText(t, sh(w, "git rev-list --all"), commit)
			e2etest.WantText(t, w.Run("auto", "undo"), "nothing to undo")
		})
	}
}

func TestUndoKeepsWhatWasStagedSince(t *testing.T) {
	w := project(t, "", script(commitAll))
	w.Run("auto", "do some work")
	sh(w, "echo later >later; git add later")
	w.Run("auto", "undo")
	if got := sh(w, "git status --porcelain; git log --format=%s"); got != "A  later\nbase\n" {
		t.Errorf("git has:\n%s", got)
	}
}

func TestUndoLeavesCommitsThatOthersHave(t *testing.T) {
	t.Parallel()
	const more = "git commit -qm mine --allow-empty"
	for name, c := range map[string]struct{ since, want string }{
		"pushed":       {"git init -q --bare ../far; git remote add origin ../far; git push -q origin HEAD", "were pushed"},
		"built on":     {more, "built on"},
		"other branch": {"git checkout -qb next; " + more + "; git checkout -q -", "built on"},
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t, "", script(commitAll))
			w.Run("auto", "do some work")
			head := sh(w, c.since+"; git rev-parse HEAD")
			e2etest.WantText(t, w.Run("auto", "undo"), c.want)
			if wantFiles(t, w.Home(), map[string]string{"work": ""}); sh(w, "git rev-parse HEAD") != head {
				t.Error("HEAD has moved")
			}
		})
	}
}

func TestUndoLeavesARepositoryThatIsNotTheRecordedOne(t *testing.T) {
	t.Parallel()
	const commitAnew = "git init -q; echo x >x; git add x; git -c user.name=u -c user.email=u@example.com commit -qm other"
	for name, work := range map[string]string{"anew": commitAnew, "outer": "cd ..; " + commitAnew} {
		t.Run(name, func(t *testing.T) {
			w := project(t, "", script("mv .git ../old; "+work))
			w.Run("auto", "do some work")
			before := sh(w, "git rev-parse HEAD; git ls-files -s :/")
			e2etest.WantText(t, w.Run("auto", "undo"), "HEAD and the index are left alone")
			if sh(w, "git rev-parse HEAD; git ls-files -s :/") != before {
				t.Error("the other repository was changed")
			}
		})
	}
}

func TestUndoRemakesAScopeThatWasRemoved(t *testing.T) {
	w := project(t, "mkdir ../common; echo lib >../common/lib", script("rm -r ../common"))
	w.Run("auto", "do some work", "--scope", "../common")
	undo(w)
	wantFiles(t, w.Home(), map[string]string{"../common/lib": "lib\n"})
}

var asking = fake.Turn{Say: "AUTOMODE_ESCALATE: may I?"}

func TestUndoKeepsACommitMadeBetweenTurns(t *testing.T) {
	w := project(t, "", asking, script(commitAll))
	w.Run("auto", "--detach", "do some work")
	w.Run("once")
	head := sh(w, "git commit -qm mine --allow-empty; git rev-parse HEAD")
	w.Run("auto", "approve")
	w.Run("once")
	if undo(w); sh(w, "git rev-parse HEAD") != head {
		t.Errorf("the log is:\n%s", sh(w, "git log --oneline"))
	}
}

// The stored copy has format 1, which holds no ignored file and nothing of git. Release c579d52 wrote it.
func TestCopyOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"as stored", "after another turn"} {
		t.Run(how, func(t *testing.T) {
			first := script("echo theirs >shared; echo made >made; chmod 644 made; echo log >.made")
			first.Say = asking.Say
			second := script("chmod 700 .env .made dist/app")
			w := project(t, `echo mine >.env; mkdir dist node_modules; echo old >dist/app
				echo kept >node_modules/patched; git add -f node_modules`, first, second)
			w.Run("auto", "--detach", "do some work")
			w.Run("once")
			stored := w.Own("tasks", string(w.Task().ID), "folder")
			e2etest.Must(0, os.RemoveAll(stored))
			e2etest.Must(0, os.CopyFS(stored, os.DirFS("testdata/folder-v1")))
			if how != "as stored" {
				w.Run("auto", "approve")
				w.Run("once")
				w.WantTask(task.Done, 2)
			}
			stat := strings.Join(strings.Fields(w.Run("auto", "diff", "--stat")), " ")
			if stat != "made added +1 -0 shared changed +1 -1" {
				t.Errorf("the diff is: %s", stat)
			}
			wantFiles(t, undo(w), map[string]string{"shared": "theirs\n", "made": "made\n"})
			wantFiles(t, w.Home(), map[string]string{
				"shared": "base\n", "made": "", ".env": "mine\n", ".made": "log\n",
				"dist/app": "old\n", "node_modules/patched": "kept\n",
			})
		})
	}
}

func TestWorkersIgnoredFilesReachTheFolder(t *testing.T) {
	t.Parallel()
	one := script("mkdir dist; echo a >dist/a; echo one >dist/both; echo new >dist/stale; echo blind >.env")
	other := script("mkdir dist; echo b >dist/b; echo two >dist/both")
	one.Say, other.Say = "Built.", "Built."
	w := gitWorld(t, "0.9", one, other, e2etest.Finish)
	sh(w, "echo dist >.git/info/exclude; echo '.*' >>.git/info/exclude; mkdir dist; echo old >dist/stale; echo mine >.env")
	w.Run("auto", "do some work")
	wantFiles(t, w.Home(), map[string]string{"dist/a": "a\n", "dist/b": "b\n", "dist/stale": "new\n", ".env": "mine\n"})
	done := w.WantTask(task.Done, 1, "may be missing")
	e2etest.WantText(t, w.Launch(4).Prompt, ".env", "dist/both")
	e2etest.WantText(t, sh(w, "cat dist/both; grep -rh . .clawtriage/tasks/"+string(done.ID)+"/*.ignored"), "one", "two", "blind")
	undo(w)
	wantFiles(t, w.Home(), map[string]string{"dist/a": "", "dist/stale": "old\n"})
}

func TestUndoPutsAFileBackOverEmptyFolders(t *testing.T) {
	w := project(t, "", script("rm shared; mkdir -p shared/empty/deep; echo new >shared/new"))
	w.Run("auto", "do some work")
	undo(w)
	wantFiles(t, w.Home(), map[string]string{"shared": "base\n"})
}

func TestUndoLeavesALargeFileThatWasRenamed(t *testing.T) {
	w := project(t, "touch big.db", script("mv big.db moved.db"))
	e2etest.Must(0, os.Truncate(w.Home("big.db"), 257<<20))
	w.Run("auto", "do some work")
	if out := w.Run("auto", "undo"); !e2etest.Exists(w.Home("moved.db")) {
		t.Errorf("the folder has the file under neither name:\n%s", out)
	}
}

func TestUndoSaysThatARepositoryWasMoved(t *testing.T) {
	w := project(t, "git init -q lib; echo code >lib/a", script("mv lib moved"))
	w.Run("auto", "do some work")
	e2etest.WantText(t, w.Run("auto", "undo"), "the repository was moved or removed")
}
