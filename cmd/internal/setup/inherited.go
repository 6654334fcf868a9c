package setup

import (
	"cmp"
	"context"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// stateDir is the path by which the job selects the installation. It may be a symlink.
func (j Job) stateDir() string { return j.Env.Get("OPENCLAW_STATE_DIR") }

// inherited lists the entries that were made for another installation, and
// now run for this one because the state folder's symlink was pointed here.
func (t Target) inherited() (others []Target) {
	for _, name := range t.Home.Names() {
		other := Target{t.Home, t.In.Named(name)}
		job, err := other.ownJob()
		if err == nil && name != t.In.Name() && osutil.Resolve(job.stateDir()) == t.In.StateDir {
			others = append(others, other)
		}
	}
	return others
}

// scheduled returns the target under whose name this installation's entry is kept.
func (t Target) scheduled() Target {
	if t.current() == "" {
		if others := t.inherited(); len(others) > 0 {
			return others[0]
		}
	}
	return t
}

// removeInherited removes the inherited entries in one scheduler, or in all if only is "", and returns the last result.
func (t Target) removeInherited(ctx context.Context, only Scheduler) (result Result, err error) {
	for _, other := range t.inherited() {
		if s := other.current(); s != "" && cmp.Or(only, s) == s {
			if result, err = other.removeOwn(ctx, s); err != nil {
				break
			}
		}
	}
	return result, err
}
