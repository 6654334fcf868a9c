package keeper

import (
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
)

func executable() (string, error) { return os.Executable() }

// macOS has no subreaper, so the keeper follows the tree by looking: at
// descendants, the process groups they were seen in, and the claim's marker. A
// process can escape all three, which is why the proof is weak.
type tree struct {
	parent
	claim   claims.ID
	members map[member]bool // true once asked to stop
	groups  map[int32]bool
}

// A member's start time guards against the reuse of its PID.
type member struct {
	pid   int32
	start int64
}

func newTree(o order) (*tree, error) {
	t := &tree{parent: newParent(o), groups: map[int32]bool{}}
	if o.Launch != nil {
		t.claim = o.Launch.Claim
	}
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			t.sigchld <- unix.SIGCHLD
		}
	}()
	return t, nil
}

func (t *tree) start(cmd *exec.Cmd) (int, error) {
	pid, err := t.parent.start(cmd)
	if err == nil && !t.foreground {
		t.groups[int32(pid)] = true
	}
	return pid, err
}

func (t *tree) poll() (*exit, bool) {
	childless := t.reap(0)
	err := t.look()
	return t.ended, childless && err == nil && len(t.members) == 0
}

// look replaces members and groups with those that exist now.
func (t *tree) look() error {
	var marked []int
	if t.ended != nil && t.claim != "" {
		var err error
		if marked, err = boot.Carrying(claims.MarkerEnv, string(t.claim)); err != nil {
			return err
		}
	}
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return err
	}
	const zombie = 5 // SZOMB in sys/proc.h
	ownGroup := int32(unix.Getpgrp())
	inTree := map[int32]bool{int32(os.Getpid()): true}
	members, groups := map[member]bool{}, map[int32]bool{}
	for grew := true; grew; {
		grew = false
		for i := range all {
			p, group := &all[i], all[i].Eproc.Pgid
			m := member{p.Proc.P_pid, p.Proc.P_starttime.Nano()}
			if inTree[m.pid] || p.Proc.P_stat == zombie {
				continue
			}
			asked, known := t.members[m]
			if known || inTree[p.Eproc.Ppid] || t.groups[group] || groups[group] || slices.Contains(marked, int(m.pid)) {
				members[m], inTree[m.pid], grew = asked, true, true
				groups[group] = group != ownGroup // in the foreground, the caller shares it
			}
		}
	}
	t.members, t.groups = members, groups
	return nil
}

func (t *tree) terminate() (asked int) {
	for m, already := range t.members {
		if !already {
			_, _ = unix.Kill(int(m.pid), unix.SIGTERM), unix.Kill(int(m.pid), unix.SIGCONT)
			t.members[m] = true
			asked++
		}
	}
	return asked
}

func (t *tree) kill() {
	for m := range t.members {
		_ = unix.Kill(int(m.pid), unix.SIGKILL)
	}
}

func (*tree) proof(forced bool) claims.Proof {
	if forced {
		return claims.ProofNone
	}
	return claims.ProofWeak
}
