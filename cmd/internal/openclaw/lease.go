package openclaw

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Process is a process as OpenClaw records it.
type Process struct {
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid"`
	Start string `json:"startIdentity,omitempty"`
}

// Liveness says whether the process still runs, and why.
func (p Process) Liveness() (boot.Liveness, string) {
	instance, err := boot.Self()
	switch {
	case err != nil:
		return boot.Unknown, err.Error()
	case p.PID <= 0:
		return boot.Unknown, "no process is recorded"
	case p.Host != "" && p.Host != instance.Hostname:
		return boot.Unknown, "it ran on another host"
	}
	instance.PID, instance.Start = p.PID, p.Start
	if runtime.GOOS == "windows" {
		if now, err := boot.Of(p.PID); err == nil && isSameMoment(p.Start, now.Start) {
			instance.Start = now.Start
		}
	}
	return instance.Liveness()
}

// isSameMoment compares OpenClaw's record of a start on Windows, in milliseconds since 1970, with a FILETIME.
func isSameMoment(millis, filetime string) bool {
	const ticksPerMilli, millisBefore1970 = 10_000, 11_644_473_600_000
	recorded, recordedErr := strconv.ParseInt(millis, 10, 64)
	ticks, ticksErr := strconv.ParseInt(filetime, 10, 64)
	rounding := recorded - (ticks/ticksPerMilli - millisBefore1970)
	return recordedErr == nil && ticksErr == nil && (rounding == 0 || rounding == 1)
}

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
	fallback := filepath.Join(os.TempDir(), "openclaw")
	if uid := os.Getuid(); uid >= 0 {
		return []string{SharedTemp, fmt.Sprintf("%s-%d", fallback, uid)}
	}
	return []string{fallback}
}

type lease struct {
	root    string
	Version int
	Process // the first payload format
	Helper  Process
	Runner  Process `json:"executor"`
	Action  struct{ Kind string }
}

// Busy reports whether OpenClaw's updater or triage holds the installation, by
// its lease or by one of runs. It returns nil if neither does.
func (p Program) Busy(ctx context.Context, runs []Run, now time.Time) *Busy {
	var busy *Busy
	consider := func(what string, pid int, liveness boot.Liveness, why string) {
		switch {
		case liveness == boot.Alive:
			busy = &Busy{Live: true, Reason: fmt.Sprintf("OpenClaw's own %s is running (pid %d)", what, pid)}
		case liveness == boot.Unknown && busy == nil:
			busy = &Busy{Reason: fmt.Sprintf("cannot verify that OpenClaw's own %s has ended: %s", what, why)}
		}
	}
	leases, err := readLeases(ctx)
	if err != nil {
		consider("update", 0, boot.Unknown, err.Error())
	}
	for _, l := range leases {
		// Without a root, any lease might be ours.
		if p.Root != "" && l.root != p.Root && !strings.HasPrefix(l.root, p.Root+"/.openclaw-update-child-") {
			continue
		}
		what := "update"
		if l.Action.Kind == "triage" {
			what = "triage"
		}
		if l.Version != 1 && l.Version != 2 {
			consider(what, 0, boot.Unknown, fmt.Sprintf("its lease has format %d", l.Version))
		}
		for _, holder := range []Process{l.Process, l.Helper, l.Runner} {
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

func readLeases(ctx context.Context) ([]lease, error) {
	var all []lease
	for _, dir := range tempDirs() {
		if !osutil.Private(dir) {
			continue // OpenClaw does not use a folder that others can write
		}
		path := filepath.Join(dir, "managed-update-handoffs.sqlite")
		var found []lease
		err := readDatabase(ctx, path, func(db *sql.DB) (err error) {
			found, err = selectRows(ctx, db, func(rows *sql.Rows) (l lease, err error) {
				err = rows.Scan(&l.root, jsonColumn{&l})
				return l, err
			}, `SELECT install_root, payload_json FROM managed_update_handoffs`)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return all, fmt.Errorf("cannot read %s: %w", path, err)
		}
		all = append(all, found...)
	}
	return all, nil
}
