package repair_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// withOtherHome is the same installation, seen by a clawtriage with another home.
func withOtherHome(w *e2etest.World) *e2etest.World {
	other := *w
	other.Env = w.Env.With(home.Variable, w.Home("other-home"))
	return &other
}

// Invariants 1 and 4 follow the installation, whatever CLAWTRIAGE_HOME says.
func TestTwoHomesStartOneAgent(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true})
	other := withOtherHome(w)
	first := w.Start("once", "--repair")
	w.Launch(1)

	other.Run("once", "--repair")
	other.Want(incident.Queued, 0)
	e2etest.WantText(t, other.Start("setup", "plugin").Wait(1), "already owned", home.Variable+"="+w.Own())

	w.Release(1)
	first.Wait(0)
	other.Run("once", "--repair")
	other.Want(incident.HandedOff, 1, "it has had its attempt")
	w.WantLaunches(1)
}

// Invariant 2: a fence holds in every home, and its lifting is seen in every home.
func TestAFenceInAnotherHomeBlocks(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true}, fake.Turn{Fix: true})
	other := withOtherHome(w)
	owner := w.Start("once", "--repair")
	tree := w.Launch(1).Tree
	c := w.WantClaim(claims.Running)
	owner.Signal(syscall.SIGSTOP)
	e2etest.Must(0, syscall.Kill(c.Keeper.PID, syscall.SIGKILL))
	owner.Signal(syscall.SIGKILL)
	owner.Wait(-1)
	w.Await("the keeper's end", func() bool { return e2etest.Gone(c.Keeper.Instance) })

	w.Fail(w.Captured("invalid-config"))
	other.Run("once", "--repair")
	other.Want(incident.HandedOff, 0, "fenced", home.Variable+"="+w.Own())
	w.WantLaunches(1)

	w.Release(1)
	w.Await("the agent's end", func() bool { return e2etest.Gone(tree...) })
	w.Run("debug", "release", string(c.ID))
	other.Run("once", "--repair")
	other.Want(incident.Repaired, 1)
}

func TestOnePassRunsTheChecksOnce(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	const failures = 5
	for range failures {
		refused := w.Captured("source-unreachable")
		refused.Result.Reason, refused.Result.Steps = "update-failed", nil
		refused.Error = "Another update executor owns this installation."
		w.Fail(refused)
	}
	w.Run("once")
	if open := strings.Count(w.Run("status"), string(incident.HandedOff)); open != failures || w.Lints() != 1 {
		t.Fatalf("%d open incidents cost %d runs of Doctor, want %d and 1\n%s", open, w.Lints(), failures, w.Run("status"))
	}
	w.AddToConfig("  // an edit\n")
	if w.Run("once"); w.Lints() != 2 {
		t.Errorf("Doctor has run %d times after an edit of the config, want 2", w.Lints())
	}
}
