package openclaw

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Busy describes work of OpenClaw's own on an installation.
type Busy struct {
	Live   bool // verifiably, so it is worth waiting for
	Reason string
}

// SharedTemp is the folder that OpenClaw prefers on Unix, whatever the home and
// the environment. Tests empty it, to keep out the machine's own OpenClaw.
var SharedTemp = "/tmp/openclaw"

// tempDirs lists where OpenClaw may keep its lease and logs, its first choice first.
func tempDirs() []string {
	dirs := []string{filepath.Join(os.TempDir(), "openclaw")}
	if uid := os.Getuid(); uid >= 0 {
		dirs = []string{SharedTemp, fmt.Sprintf("%s-%d", dirs[0], uid)}
	}
	// OpenClaw does not use a folder that others can write.
	return slices.DeleteFunc(dirs, func(dir string) bool { return !osutil.Private(dir) })
}

// Busy reports whether OpenClaw's updater or triage holds the installation, by
// its lease or by one of runs. It returns nil if neither does.
func (p Program) Busy(ctx context.Context, runs []statedb.Run, now time.Time) *Busy {
	var busy *Busy
	consider := func(what string, pid int, liveness boot.Liveness, why string) {
		switch {
		case liveness == boot.Alive:
			busy = &Busy{Live: true, Reason: fmt.Sprintf("OpenClaw's own %s is running (pid %d)", what, pid)}
		case liveness == boot.Unknown && busy == nil:
			busy = &Busy{Reason: fmt.Sprintf("cannot verify that OpenClaw's own %s has ended: %s", what, why)}
		}
	}
	var leases []statedb.Lease
	for _, dir := range tempDirs() {
		found, err := statedb.ReadLeases(ctx, dir)
		if err != nil {
			consider("update", 0, boot.Unknown, err.Error())
			break
		}
		leases = append(leases, found...)
	}
	for _, l := range leases {
		// Without a root, any lease might be ours.
		if p.Root != "" && l.Root != p.Root && !strings.HasPrefix(l.Root, p.Root+"/.openclaw-update-child-") {
			continue
		}
		what := "update"
		if l.Action.Kind == "triage" {
			what = "triage"
		}
		if l.Version != 1 && l.Version != 2 {
			consider(what, 0, boot.Unknown, fmt.Sprintf("its lease has format %d", l.Version))
		}
		for _, holder := range []statedb.Process{l.Process, l.Helper, l.Runner} {
			if holder.PID != 0 {
				liveness, why := holder.Liveness()
				consider(what, holder.PID, liveness, why)
			}
		}
	}
	for _, run := range runs {
		liveness, why := run.Liveness(now)
		consider("update", run.Driver.PID, liveness, why)
	}
	return busy
}
