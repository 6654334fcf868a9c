package claims

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/boot"
)

// cgroupMounts are where Linux mounts cgroup2, alone or beside version 1.
var cgroupMounts = []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}

// A cgroup is the one in which a keeper began its tree. A service manager that kills the whole service
// leaves no keeper to write a receipt, but the kernel removes a cgroup only once it is empty.
type cgroup struct {
	Namespace string `json:"namespace"` // in which Path holds
	Path      string `json:"path"`
	ID        string `json:"id"` // tells it from a later one of the same name
}

// cgroupOf is zero where there is no cgroup2.
func cgroupOf(pid int) cgroup {
	namespace, _ := os.Readlink("/proc/self/ns/cgroup")
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	for line := range strings.Lines(string(groups)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			g := cgroup{Namespace: namespace, Path: name}
			if mount := g.mountShowing(pid); mount != "" {
				g.ID, _ = fileID(path.Join(mount, name))
				return g
			}
		}
	}
	return cgroup{}
}

// mountShowing finds the mount in which the cgroup holds the process, and so in which paths mean what /proc says.
func (g cgroup) mountShowing(pid int) string {
	for _, mount := range cgroupMounts {
		members, _ := os.ReadFile(path.Join(mount, g.Path, "cgroup.procs"))
		if slices.Contains(strings.Fields(string(members)), strconv.Itoa(pid)) {
			return mount
		}
	}
	return ""
}

func (g cgroup) isGone() bool {
	own := cgroupOf(os.Getpid())
	mount := own.mountShowing(os.Getpid())
	if g.ID == "" || own.ID == "" || mount == "" || own.Namespace != g.Namespace {
		return false
	}
	id, err := fileID(path.Join(mount, g.Path))
	return os.IsNotExist(err) || (err == nil && id != g.ID)
}

// provedByCgroup stands in for the receipt of a keeper that was killed with its owner. The proof
// is weak, since a process may have had itself moved elsewhere; the claim's marker finds most such.
func (s *Store) provedByCgroup(r *record) bool {
	bothDead := r.Owner.Liveness == boot.Dead && r.Keeper.Liveness == boot.Dead
	if s.options.RequireProof || !bothDead || !r.Keeper.SameBoot() || !r.Cgroup.isGone() {
		return false
	}
	marked, err := boot.Carrying(MarkerEnv, string(r.ID))
	return err == nil && len(marked) == 0
}
