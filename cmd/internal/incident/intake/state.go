package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

// scanState takes in the state database's failed runs, pending notice and crash loop.
func (p *pass) scanState(ctx context.Context) {
	j := p.journal
	stamp := p.in.StateStamp()
	_, statErr := os.Stat(p.in.StatePath())
	if errors.Is(statErr, fs.ErrNotExist) {
		// A new installation has none yet, which is only worth a word beside a failure.
		if j.StateStamp != "" || len(p.sightings) > 0 {
			p.warn("state", fmt.Sprintf("OpenClaw's state database %s is missing, so its update ledger and Gateway history are not read",
				p.in.StatePath()))
		}
		j.StateStamp, j.Unreadable, j.Runs, j.LastBoot = "", false, nil, nil
		return
	}
	if stamp == j.StateStamp && !slices.ContainsFunc(j.Runs, p.driverDied) {
		return
	}

	state, err := p.in.ReadState(ctx)
	j.Unreadable = err != nil
	if err != nil {
		if ctx.Err() == nil {
			p.warn("state", err.Error()+"; the other sources carry on")
		}
		// A lock lifts without the file changing. Damage does not.
		j.StateStamp = stamp
		if statedb.Locked(err) || ctx.Err() != nil {
			j.StateStamp = "retry"
		}
		j.Runs = slices.DeleteFunc(j.Runs, p.driverDied)
		return
	}
	if state.Schema > statedb.KnownSchema {
		p.warn("state", fmt.Sprintf("OpenClaw's state database has the unknown schema %d and is read as schema %d; "+
			"look for a newer clawtriage", state.Schema, statedb.KnownSchema))
	} else {
		p.warn("state", "")
	}
	if len(j.Runs) != len(state.Runs) || (len(j.Runs) > 0 && j.Runs[0].ID != state.Runs[0].ID) {
		delete(j.Folders, os.TempDir()) // a new run may vouch for a file there
	}
	j.StateStamp, j.Runs = stamp, state.Runs
	p.takeRuns(ctx, stamp)
	j.Runs, j.LastBoot = redactedHistory(p.in, state)

	n := state.Notice
	if failure, failed := openclaw.NoticeFailure(n); failed && !n.Time.Equal(j.LastNotice) {
		j.LastNotice = n.Time
		source := incident.Source{Kind: incident.FromNotice, Name: n.Time.UTC().Format(time.RFC3339)}
		p.see(sighting{failure: failure, source: source, time: n.Time})
	}
	if loop, ok := state.CrashLoop(); ok {
		if setBack := j.LastLoop.After(p.now) && !loop.Last.After(p.now); setBack || loop.Began.After(j.LastLoop) {
			name := loop.Tripped.Format(time.RFC3339Nano)
			source := incident.Source{Kind: incident.FromBoots, Name: name}
			failure := openclaw.LoopFailure(loop)
			p.see(sighting{failure: failure, source: source, time: loop.Tripped, began: loop.Began, key: "loop " + name})
		}
		j.LastLoop = loop.Last
	}
}

// driverDied reports a run that still says running, though its updater has since gone.
func (p *pass) driverDied(run statedb.Run) bool {
	liveness, _ := run.Liveness(p.now)
	return run.Status == "running" && p.journal.Taken[run.ID] == "" && liveness == boot.Dead
}

func (p *pass) takeRuns(ctx context.Context, stamp string) {
	j := p.journal
	for _, run := range j.Runs {
		if j.Taken[run.ID] == run.Status {
			continue
		}
		failure, failed := openclaw.RunFailure(run, p.now)
		if !failed {
			continue
		}
		recorded := cmp.Or(run.Finished, run.Updated)
		if run.Status == "running" {
			// The updater may have finished the row and exited since it was read, or handed the run to a helper.
			if busy := j.Program.Busy(ctx, nil, p.now); p.in.StateStamp() != stamp || (busy != nil && busy.Live) {
				continue
			}
			recorded = run.Updated
		}
		j.Taken[run.ID] = run.Status
		source := incident.Source{Kind: incident.FromLedger, Name: p.in.Excerpt(run.ID, 255)}
		p.see(sighting{failure: failure, source: source, time: recorded})
	}
	maps.DeleteFunc(j.Taken, func(id, _ string) bool {
		_, listed := findRun(j.Runs, id)
		return !listed
	})
}

// redactedHistory is what a View keeps of the state database.
func redactedHistory(in *openclaw.Installation, state statedb.State) (runs []statedb.Run, last *statedb.Boot) {
	runs = slices.Clone(state.Runs)
	for i, run := range runs {
		runs[i].Reason, runs[i].Target = in.Excerpt(run.Reason, 200), in.Excerpt(run.Target, 64)
	}
	if len(state.Boots) > 0 {
		last = new(state.Boots[0])
		if last.Fault != "" {
			last.Fault = in.Excerpt(last.Fault, 1000)
		}
	}
	return runs, last
}
