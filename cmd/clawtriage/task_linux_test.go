package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Invariant 2: the task goes on only once the old tree is proven gone.
func TestKilledTaskResumesWithAPostMortem(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{}, turn{Children: true, Block: true}, finish)
	p := w.start("auto", "do some work")
	tree, keeper := w.launch(2).Tree, w.wantClaim(claims.Running).Keeper.Instance
	conversation := w.task().Thread.Conversation
	p.signal(syscall.SIGKILL)
	p.wait(-1)
	w.await("the keeper's end", func() bool { return gone(keeper) })
	w.run("once")
	w.wantTask(task.Done, 2)
	wantText(t, w.launch(3).Prompt, "how far the work got", "do some work")
	if wantText(t, strings.Join(w.launch(3).Args, " "), "--resume "+conversation); !gone(tree...) {
		t.Error("the old tree survived")
	}
}

// Invariant 2: without proof, only the operator can let it go on.
func TestKilledKeeperPausesTheTask(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Block: true}, finish)
	p := w.start("auto", "do some work")
	tree, claim := w.launch(1).Tree, w.wantClaim(claims.Running)
	must(0, syscall.Kill(claim.Keeper.PID, syscall.SIGKILL))
	p.wait(1)
	id := string(w.wantTask(task.Paused, 1, "proven gone").ID)
	w.start("auto", "resume", id).wait(1)
	w.wantTask(task.Paused, 1, "debug release "+string(claim.ID))
	w.wantLaunches(1)

	w.release(1)
	w.await("the agent's end", func() bool { return gone(tree...) })
	w.run("debug", "release", string(claim.ID))
	w.run("auto", "resume", id)
	w.wantTask(task.Done, 1)
}

// Invariant 1, for folders.
func TestTasksShareNoFolderAndHoldUpNoRepair(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Children: true, Block: true}, turn{Fix: true}, finish)
	first := w.start("auto", "do some work")
	tree, id := w.launch(1).Tree, string(w.task().ID)

	second := exec.CommandContext(t.Context(), w.bin("clawtriage"), "auto", "--detach", "work in a subfolder")
	second.Dir, second.Env = w.state(), w.env
	must(second.Output())
	w.addToConfig(badKey)
	w.fail(w.captured("invalid-config"))
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
	w.wantTask(task.Queued, 0, "waiting for its folder")

	if w.run("auto", "stop", id); !gone(tree...) {
		t.Error("stop returned before the tree was gone")
	}
	first.wait(1)
	w.run("once")
	w.wantTask(task.Done, 1)
}

// Invariant 2, for workers: their claims keep the folder when the task's own is gone.
func TestTaskKilledAmongWorkersWaitsForAllOfThem(t *testing.T) {
	t.Parallel()
	w := gitWorld(t, "0.9", turn{Block: true}, turn{Block: true}, turn{}, turn{}, finish)
	p := w.start("auto", "do some work")
	write(w.launch(2).Dir+"/half", "done\n")
	tree := append(w.launch(2).Tree, w.launch(3).Tree...)
	all := w.claims()
	slow := all[0].Keeper.PID
	must(0, syscall.Kill(slow, syscall.SIGSTOP))
	t.Cleanup(func() {
		if !gone(all[0].Keeper.Instance) {
			_ = syscall.Kill(slow, syscall.SIGCONT)
		}
	})
	p.signal(syscall.SIGKILL)
	p.wait(-1)
	w.await("the other keeper's end", func() bool { return gone(all[1].Keeper.Instance) })
	w.run("once")
	w.wantLaunches(3)
	wantText(t, w.task().Reason, "waiting for its folder")

	must(0, syscall.Kill(slow, syscall.SIGCONT))
	w.await("the keeper's end", func() bool { return gone(all[0].Keeper.Instance) })
	w.run("once")
	if w.wantTask(task.Done, 1); !gone(tree...) || !exists(w.home("half")) {
		t.Error("want the old trees gone, and their work kept")
	}
}
