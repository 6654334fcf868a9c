//go:build unix

package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// Invariant 7.
func TestSlashDiffIsRedactedAndOnlyNamesIgnoredFiles(t *testing.T) {
	t.Parallel()
	secret, private := rand.Text(), "my diary"
	w := withOwner(e2etest.NewScripted(t, fake.Turn{Say: e2etest.Finish.Say, Write: map[string]string{
		"settings": "password = " + secret + "\nplain\n", ".notes": "gone\n",
		"copy": private + "\n", ".gitignore": ".*\n!.notes\n",
	}}))
	w.Configure(map[string]any{"parallelismPolicy": "never"})
	e2etest.Must(0, os.Symlink(e2etest.Must(exec.LookPath("git")), w.Bin("git")))
	e2etest.Must(exec.CommandContext(t.Context(), w.Bin("git"), "init", w.Home()).Output())
	e2etest.Write(w.Home(".gitignore"), ".*\n")
	e2etest.Write(w.Home(".notes"), private+"\n")
	w.Run("auto", "do some work")
	e2etest.WantText(t, w.Run("auto", "diff"), secret)
	for _, flag := range []string{"", " --json"} {
		reply := sendSlash(w, "/automode diff "+string(w.Task().ID)+flag)
		if e2etest.WantText(t, reply, "+plain", ".notes"); strings.Contains(reply, secret) || strings.Contains(reply, private) {
			t.Errorf("the reply is: %s", reply)
		}
	}
}
