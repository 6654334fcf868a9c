//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

func TestKilledTaskIsNotShownAsRunning(t *testing.T) {
	t.Parallel()
	w := withOwner(e2etest.NewScripted(t, fake.Turn{Block: true}))
	p := w.Start("auto", "do some work")
	tree, id := w.Launch(1).Tree, string(w.Task().ID)
	e2etest.WantText(t, w.Run("auto", "status", id), "is running")
	p.Signal(syscall.SIGKILL)
	p.Wait(-1)
	w.Await("the agent's end", func() bool { return e2etest.Gone(tree...) })
	for _, command := range []string{"status", "status " + id, "status --json", "status --json " + id, "inspect " + id} {
		out := w.Run(strings.Fields("auto " + command)...)
		shown, _, _ := strings.Cut(out, "Timeline")
		e2etest.WantText(t, shown, "queued", "killed", "once or watch")
	}
	e2etest.WantText(t, sendSlash(w, "/automode status"), "queued", "killed")
}
