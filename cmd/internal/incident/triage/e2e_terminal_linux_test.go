package triage_test

import (
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

func TestTriageGoesOnBehindAFence(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true}, fake.Turn{Exit: 5})
	owner := w.Start("once", "--repair")
	w.Launch(1)
	e2etest.Must(0, syscall.Kill(w.WantClaim(claims.Running).Keeper.PID, syscall.SIGKILL))
	owner.Wait(0)
	e2etest.WantText(t, w.StartOnTerminal("triage").Wait(5), "fenced")
	w.WantLaunches(2)
	w.WantClaim(claims.Fenced)
}
