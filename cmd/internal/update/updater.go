package update

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// noteRun finds our run in OpenClaw's ledger, so that its artifacts join our incident.
func (j *job) noteRun() {
	for _, run := range slices.Backward(j.View.Runs) {
		if j.u.RunID == "" && !j.u.Direct && !run.Started.Before(j.u.Launched.Truncate(time.Millisecond)) {
			j.u.RunID = run.ID
		}
	}
}

// helperLimit bounds the wait for a helper that the updater has handed its work to.
const helperLimit = time.Hour

func (j *job) awaitUpdaterGone(ctx context.Context) error {
	for deadline := time.Now().Add(helperLimit); ; time.Sleep(time.Second) {
		if err := j.RequireNoUpdate(ctx); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (j *job) runUpdater(ctx context.Context) error {
	args := []string{"update", "--yes"}
	// That channel refuses a tag, and has one version to offer.
	if j.View.In.Config().Updates().Tag(j.u.From) != openclaw.ExtendedStable {
		args = append(args, "--tag", j.u.To)
	}
	// The updater knows only OpenClaw's own service.
	if ownCommands := j.View.In.Commands().IsSet(); !j.u.Running || ownCommands {
		args, j.CLI.LeaveService = append(args, "--no-restart"), true
		if err := j.stopAndRefresh(ctx); err != nil {
			return err
		}
	}
	watching, stop := context.WithCancel(ctx)
	var copier sync.WaitGroup
	copier.Go(func() { j.keepStateFresh(watching) })
	defer func() { stop(); copier.Wait() }()
	j.say("Running openclaw update. Its first minutes may print nothing...")
	defer j.done(time.Now(), "Ran openclaw update")
	return j.RunProgram(ctx, j.CLI, "openclaw update", j.CLI.Argv(args...))
}

const (
	freshPoll = 250 * time.Millisecond
	// The state is copied at most this often, and for at most a twentieth of the time.
	refreshEvery = 15 * time.Second
	refreshShare = 20
)

// keepStateFresh copies the state again while the old Gateway serves, and a last time as it stops.
func (j *job) keepStateFresh(ctx context.Context) {
	in, due := j.View.In, time.Now().Add(refreshEvery)
	copied := stateStamp(in)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(freshPoll):
		}
		if j.View.Program.Package().Version != j.u.From {
			j.noteReady(ctx)
			continue // it may yet be rolled back, and serve again
		}
		serving, stamp := in.Gateway().Answers(ctx), stateStamp(in)
		if !serving && j.u.Running && j.u.Stopped.IsZero() && ctx.Err() == nil {
			j.u.Stopped = time.Now().UTC()
		}
		isDue := time.Now().After(due)
		if stamp == "" { // a release with no database shows no change, so each period and the stop count as one
			stamp = fmt.Sprint(serving, time.Now().Truncate(refreshEvery))
		}
		// A Gateway that has stopped answering may still be writing, so while it is down every change is taken.
		if stamp != copied && (isDue || (!serving && j.u.Running)) {
			began := time.Now()
			// A copy that fails leaves the earlier one.
			if j.refreshState(ctx) == nil {
				copied = stamp
			}
			due = time.Now().Add(max(refreshEvery, refreshShare*time.Since(began)))
		}
	}
}

func stateStamp(in *openclaw.Installation) (stamp string) {
	for _, db := range in.CoreDatabases() {
		stamp += db.Stamp()
	}
	return stamp
}
