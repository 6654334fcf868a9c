//go:build unix

package main

import (
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

func TestExplainGivesOneAnswerForSeveralFiles(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Write(w.Home("terminal.txt"), "Gateway did not become healthy after restart.\n")
	e2etest.Write(w.Home("gateway.log"), "Error: listen EADDRINUSE 127.0.0.1:4000 for someone@example.com\n")
	e2etest.Write(w.Home("empty.log"), "")
	out := w.Start("explain", "gateway.log", "empty.log", "terminal.txt").Wait(0)
	e2etest.WantText(t, out, "port-in-use", "-iTCP:4000", "for [redacted", "empty.log: it is empty")
	e2etest.WantText(t, w.Start("explain", "empty.log").Wait(1), "empty.log: it is empty")
}
