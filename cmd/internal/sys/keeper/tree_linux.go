package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/clawtriage/clawtriage/claims"
)

// executable works even after the binary was replaced or deleted.
func executable() (string, error) { return "/proc/self/exe", nil }

// On Linux the keeper is a subreaper: every orphan of the tree becomes its
// child, so ECHILD from wait4 proves that the tree is empty.
type tree struct {
	parent
	asked map[int]bool
}

func newTree(o order) (*tree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	// PIDs read from another namespace's /proc would name the wrong processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc does not show this PID namespace; mount one that does")
	}
	_ = os.WriteFile("/proc/self/comm", []byte("clawtriage-keep"), 0) // ps would say "exe"
	return &tree{newParent(o), map[int]bool{}}, nil
}

func (t *tree) poll() (*exit, bool) {
	empty := t.reap(unix.WALL)
	return t.ended, empty
}

func (t *tree) terminate() (asked int) {
	children := childLister()
	for parents := []int{os.Getpid()}; len(parents) > 0; parents = parents[1:] {
		for _, pid := range children(parents[0]) {
			parents = append(parents, pid)
			if t.asked[pid] {
				continue
			}
			// A grandchild's PID can be reused at any time, so pin the process
			// (FindProcess holds a pidfd) and then see that it is still ours.
			p, err := os.FindProcess(pid)
			if err != nil {
				continue
			}
			if parent, zombie := parentOf(pid); parent == parents[0] && !zombie {
				_, _ = p.Signal(unix.SIGTERM), p.Signal(unix.SIGCONT)
				t.asked[pid] = true
				asked++
			} else if parent == parents[0] {
				_ = p.Signal(unix.SIGTERM) // its other threads may be running
			}
			_ = p.Release()
		}
	}
	return asked
}

// kill takes the keeper's own children. Theirs are then adopted, for the next round.
func (t *tree) kill() {
	for _, pid := range childLister()(os.Getpid()) {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

func (*tree) proof(bool) claims.Proof { return claims.ProofStrong }

// childLister uses the kernel's lists of children, which are quick enough to
// catch a process that keeps forking. Kernels built without them need a scan.
func childLister() func(parent int) []int {
	if _, err := os.Stat("/proc/thread-self/children"); err == nil {
		return listedChildren
	}
	all := scanChildren()
	return func(parent int) []int { return all[parent] }
}

func listedChildren(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func scanChildren() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			parent, _ := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// parentOf returns 0 if the process is gone.
func parentOf(pid int) (parent int, zombie bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent, state == "Z"
}
