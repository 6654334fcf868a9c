package runner_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Invariant 2: the task goes on only once the old tree is proven gone.
func TestKilledTaskResumesWithAPostMortem(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{}, fake.Turn{Children: true, Block: true}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	tree, keeper := w.Launch(2).Tree, w.WantClaim(claims.Running).Keeper.Instance
	conversation := w.Task().Thread.Conversation
	p.Signal(syscall.SIGKILL)
	p.Wait(-1)
	w.Await("the keeper's end", func() bool { return e2etest.Gone(keeper) })
	w.Run("once")
	w.WantTask(task.Done, 2)
	e2etest.WantText(t, w.Launch(3).Prompt, "how far the work got", "do some work")
	if e2etest.WantText(t, strings.Join(w.Launch(3).Args, " "), "--resume "+conversation); !e2etest.Gone(tree...) {
		t.Error("the old tree survived")
	}
}

// Invariant 2: without proof, only the operator can let it go on.
func TestKilledKeeperPausesTheTask(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	tree, claim := w.Launch(1).Tree, w.WantClaim(claims.Running)
	e2etest.Must(0, syscall.Kill(claim.Keeper.PID, syscall.SIGKILL))
	p.Wait(1)
	id := string(w.WantTask(task.Paused, 1, "proven gone").ID)
	w.Start("auto", "resume", id).Wait(1)
	w.WantTask(task.Paused, 1, "debug release "+string(claim.ID))
	w.WantLaunches(1)

	w.Release(1)
	w.Await("the agent's end", func() bool { return e2etest.Gone(tree...) })
	w.Run("debug", "release", string(claim.ID))
	w.Run("auto", "resume", id)
	w.WantTask(task.Done, 1)
}

// Invariant 1, for folders.
func TestTasksShareNoFolderAndHoldUpNoRepair(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Children: true, Block: true}, fake.Turn{Fix: true}, e2etest.Finish)
	first := w.Start("auto", "do some work")
	tree, id := w.Launch(1).Tree, string(w.Task().ID)

	second := exec.CommandContext(t.Context(), w.Bin("clawtriage"), "auto", "--detach", "work in a subfolder")
	second.Dir, second.Env = w.State(), w.Env
	e2etest.Must(second.Output())
	w.AddToConfig(fake.BadKey)
	w.Fail(w.Captured("invalid-config"))
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
	w.WantTask(task.Queued, 0, "waiting for its folder")

	if w.Run("auto", "stop", id); !e2etest.Gone(tree...) {
		t.Error("stop returned before the tree was gone")
	}
	first.Wait(1)
	w.Run("once")
	w.WantTask(task.Done, 1)
}

// Invariant 2, for workers: their claims keep the folder when the task's own is gone.
func TestTaskKilledAmongWorkersWaitsForAllOfThem(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := gitWorld(t, "0.9", fake.Turn{Block: true}, fake.Turn{Block: true}, fake.Turn{}, fake.Turn{}, e2etest.Finish)
	p := w.Start("auto", "do some work")
	e2etest.Write(w.Launch(2).Dir+"/half", "done\n")
	tree := append(w.Launch(2).Tree, w.Launch(3).Tree...)
	all := w.Claims()
	slow := all[0].Keeper.PID
	e2etest.Must(0, syscall.Kill(slow, syscall.SIGSTOP))
	t.Cleanup(func() {
		if !e2etest.Gone(all[0].Keeper.Instance) {
			_ = syscall.Kill(slow, syscall.SIGCONT)
		}
	})
	p.Signal(syscall.SIGKILL)
	p.Wait(-1)
	w.Await("the other keeper's end", func() bool { return e2etest.Gone(all[1].Keeper.Instance) })
	w.Run("once")
	w.WantLaunches(3)
	e2etest.WantText(t, w.Task().Reason, "waiting for its folder")

	e2etest.Must(0, syscall.Kill(slow, syscall.SIGCONT))
	w.Await("the keeper's end", func() bool { return e2etest.Gone(all[0].Keeper.Instance) })
	w.Run("once")
	if w.WantTask(task.Done, 1); !e2etest.Gone(tree...) || !e2etest.Exists(w.Home("half")) {
		t.Error("want the old trees gone, and their work kept")
	}
}
