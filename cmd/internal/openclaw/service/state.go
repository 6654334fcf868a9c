package service

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A State is what the service manager says of the Gateway.
type State string

// The states of a service.
const (
	NoAnswer   State = "no answer" // there is no service, or its manager cannot say
	Running    State = "running"
	Stopping   State = "stopping"
	Stopped    State = "stopped"    // it was told to stop
	Restarting State = "restarting" // it died, and will be started again
	GivenUp    State = "given up"   // it died, and will not
)

// IsWanted reports that the service was last told to run.
func (s State) IsWanted() bool { return s == Running || s == Restarting || s == GivenUp }

// Exit statuses of a service that say why it failed.
const (
	ExitBadConfig  = "78"  // OpenClaw's own
	ExitCannotExec = "203" // systemd's
)

// A Report is the Gateway's service as its files and its manager show it. Its text is not yet redacted.
type Report struct {
	// Name and Path are those that the service has or would have. Both are "" if something else runs the Gateway.
	Name, Path string
	Manager    Manager
	Defined    bool
	// Orphaned means that the definition is gone, and the link that enables it is not.
	Orphaned bool
	// GoneNode and GoneScript are what the definition runs, if that no longer exists.
	GoneNode, GoneScript string

	DropIns []string

	State State
	// NotAsked says that the manager is one whose answer would tell nothing.
	NotAsked string
	// The rest is asked only of a service that does not run. Of the other managers, launchd knows LoadState.
	LoadState   string // "loaded", "not-found", "masked", "bad-setting"
	Result      string // "exit-code", "oom-kill", "start-limit-hit"
	ExitStatus  string
	Lasted      time.Duration // its last run; 0 if unknown
	Unreachable string        // what systemctl said in place of an answer
}

// Died reports a service whose process ended without being told to.
func (r Report) Died() bool { return r.State == Restarting || r.State == GivenUp }

// Crashed reports a Gateway that died, and not with the status by which OpenClaw asks for Doctor.
func (r Report) Crashed() bool {
	return r.Died() && !slices.Contains([]string{"", "0", ExitBadConfig, ExitCannotExec}, r.ExitStatus)
}

// State asks the manager.
func (d *Definition) State(ctx context.Context, query Query) State {
	return drivers[d.Manager].state(ctx, query, d)
}

// PID asks the manager for the service's process. It is 0 if there is none, or the manager cannot say.
func (d *Definition) PID(ctx context.Context, query Query) int {
	return drivers[d.Manager].pid(ctx, query, d)
}

// Inspect changes nothing.
func (d *Definition) Inspect(ctx context.Context, query Query) Report {
	r := Report{Name: d.Name, Path: d.Path, Manager: d.Manager, Defined: !d.lost, DropIns: d.DropIns, State: NoAnswer}
	r.Orphaned = d.lost && osutil.Present(d.EnableLink)
	r.GoneNode, r.GoneScript = d.Gone()
	if r.Defined {
		r.State = d.State(ctx, query)
	}
	if r.State != Running {
		drivers[d.Manager].explain(ctx, query, &r)
	}
	return r
}

// LastFailure is what the manager kept of the newest run since a time that ended badly. It is not yet redacted.
func (d *Definition) LastFailure(ctx context.Context, query Query, since time.Time) string {
	return drivers[d.Manager].lastFailure(ctx, query, d, since)
}

// StderrFile is where the service's errors go, or "" if to the journal.
func (d *Definition) StderrFile() string {
	if info, err := os.Stat(d.stderr); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return d.stderr
}
