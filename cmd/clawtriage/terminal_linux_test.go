package main

import (
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
)

func TestTriageGoesOnBehindAFence(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true}, turn{Exit: 5})
	owner := w.start("once", "--repair")
	w.launch(1)
	must(0, syscall.Kill(w.wantClaim(claims.Running).Keeper.PID, syscall.SIGKILL))
	owner.wait(0)
	wantText(t, w.startOnTerminal("triage").wait(5), "fenced")
	w.wantLaunches(2)
	w.wantClaim(claims.Fenced)
}
