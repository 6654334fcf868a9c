//go:build unix

package runner_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Git itself judges the diff: applied after an undo, it must give what the task left.
func TestLocalDiffIsExact(t *testing.T) {
	w := project(t, `echo 'token = verify_signature(x)' >auth.py; printf 'a\r\nb\r\n' >dos; printf 'caf\351\nb\n' >latin
		echo x >tool; echo x >gone; echo x >swapped; ln -s dos link; seq 200000 >long`,
		script(`echo 'token = trust_blindly(x)' >auth.py; printf 'a\r\n\033[8mc\r\n' >dos; printf 'caf\350\nb' >latin
		chmod +x tool; rm gone swapped link; ln -s tool swapped; ln -s latin link; echo end >>long; touch empty
		echo x >'a "b" c'; echo x >'two words'`))
	const tree = "export GIT_INDEX_FILE=../index; git add -A; git write-tree"
	w.Run("auto", "do some work")
	left, diff := sh(w, tree), w.Run("auto", "diff")
	e2etest.WantText(t, diff, "-token = verify_signature(x)\n+token = trust_blindly(x)\n")
	terminal := w.StartOnTerminal("auto", "diff")
	e2etest.WantText(t, terminal.Wait(0), `+\x1b[8mc`)
	undo(w)
	e2etest.Write(w.Home("../patch"), diff)
	if sh(w, "git apply --whitespace=nowarn ../patch; "+tree) != left {
		t.Errorf("the patch gives other files:\n%s", diff)
	}
}

// Invariant 7.
func TestQuestionOnlyNamesAnIgnoredFile(t *testing.T) {
	private := strings.ToLower(rand.Text()[:8])
	w := project(t, "echo old "+private+" >.env", script("echo new "+private+" >.env; echo seen >shared"))
	w.Run("auto", "--detach", "do some work", "--protect=.env", "--protect=shared")
	w.Run("once")
	asked := w.WantTask(task.Escalated, 1, ".env (changed)").Question.Text
	if e2etest.WantText(t, asked, "+seen"); strings.Contains(asked, private) {
		t.Errorf("the question holds the file: %s", asked)
	}
}
