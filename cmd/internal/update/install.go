package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// prepare downloads, if the hop is direct, and takes the snapshot. No snapshot, no update.
func (j *job) prepare(ctx context.Context) (result, error) {
	if j.resumed {
		j.u.Interrupted, j.u.Reason = true, "it was interrupted before anything had changed"
		return onFault, nil
	}
	err := j.Reserve(ctx)
	if download := j.CLI.ManagerArgv(j.View.Program.Download(j.u.To)...); err == nil && j.u.Direct && download != nil {
		j.say("Downloading %s...", j.u.To)
		err = j.RunProgram(ctx, j.CLI, "the download", download)
	}
	if err == nil {
		err = j.RequireNoUpdate(ctx)
	}
	if err == nil && snapshot.Stamp(j.View.In.Reload(), j.View.Program) != j.u.Stamp {
		err = errors.New("the installation has changed since it was checked")
	}
	var snap snapshot.Snapshot
	if err == nil {
		snap, err = j.CopyNow(ctx, false, snapshot.Health{Working: j.u.Working, Tolerated: j.Tolerated()})
	}
	if err == nil && !snap.Has(snapshot.Package) {
		err = fmt.Errorf("there would be no way back, as the snapshot leaves out %s", strings.Join(snap.LeftOut, "; "))
	}
	if ctx.Err() != nil && !change.IsUnproven(err) {
		j.u.Interrupted, j.u.Reason = true, "it was interrupted before anything had changed"
		return onFault, nil
	}
	if err != nil {
		return j.refused(ctx, err)
	}
	j.u.Snapshot, j.u.Launched = snap.ID, time.Now().UTC()
	return onDone, nil
}

// install runs the updater or the direct hop, and judges what that left. After an interruption it only judges.
func (j *job) install(ctx context.Context) (result, error) {
	err := errInterrupted
	switch {
	case j.resumed:
	case j.u.Direct:
		err = j.installDirectly(ctx)
	default:
		err = j.runUpdater(ctx)
	}
	if change.IsUnproven(err) {
		return "", err
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	// Whatever ended the installing, the Gateway must not be left down.
	ctx = context.WithoutCancel(ctx)
	if waitErr := j.awaitUpdaterGone(ctx); waitErr != nil {
		return "", waitErr
	}
	j.Refresh(ctx)
	j.noteRun()
	j.u.Interrupted = errors.Is(err, errInterrupted)
	installed := j.View.Program.Package().Version
	// An updater may fail, or be killed, in its last steps. The proof is ours, so a whole target gets one.
	if installed == j.u.To && (err == nil || !j.u.Direct) && j.isWhole(ctx) {
		j.installFault = err
		return onDone, nil
	}
	if err == nil {
		err = fmt.Errorf("the updater reported success, but %s is installed", installed)
	}
	j.noteFault(ctx, err, nil)
	if j.isUntouched(ctx) {
		j.u.Reason = fmt.Sprintf("the update to %s ended before anything had changed", j.u.To)
		return onUntouched, nil
	}
	return onFault, nil
}

var errInterrupted = errors.New("the update was interrupted")

// isUntouched reports that the code, config and service are as they were, and that the same Gateway has served throughout.
func (j *job) isUntouched(ctx context.Context) bool {
	in := j.View.In
	sameBoot := j.View.LastBoot == nil || j.View.LastBoot.ID == j.u.Boot
	serves := !j.u.Running || (sameBoot && in.Gateway().Ready(ctx) == nil)
	return serves && snapshot.Stamp(in, j.View.Program) == j.u.Stamp
}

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
	if j.View.In.Config().Updates().Channel != "extended-stable" {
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
	done := make(chan struct{})
	go func() {
		defer close(done)
		j.keepStateFresh(watching)
	}()
	defer func() { stop(); <-done }()
	j.say("Running openclaw update. Its first minutes may print nothing...")
	return j.RunProgram(ctx, j.CLI, "openclaw update", j.CLI.Argv(args...))
}

// installDirectly is the manual hop of OpenClaw's own documentation.
func (j *job) installDirectly(ctx context.Context) error {
	if err := j.stopAndRefresh(ctx); err != nil {
		return err
	}
	j.say("Installing %s...", j.u.To)
	if err := j.RunProgram(ctx, j.CLI, "the install", j.CLI.ManagerArgv(j.View.Program.Reinstall(j.u.To)...)); err != nil {
		return err
	}
	j.Refresh(ctx)
	j.CLI.LeaveService = true
	if _, err := j.Apply(ctx, remedy.Doctor("the version has changed"), change.Terms{InUpdate: true}); err != nil {
		return err
	}
	if len(j.View.In.Plugins()) > 0 {
		j.say("Updating the plugins...")
		// One that stays as it was may work well enough. The proof decides.
		if err := j.RunProgram(ctx, j.CLI, "openclaw plugins update", j.CLI.Argv("plugins", "update", "--all")); change.IsUnproven(err) {
			return err
		}
	}
	// pnpm keeps each version in a folder of its own, which the service names.
	if service := j.View.In.Service(); service != nil && j.u.Running && !j.View.In.Commands().IsSet() {
		if script, _ := service.Runs(); script != "" && !j.View.Program.Launches(script) {
			j.CLI.LeaveService = false
			return j.RunProgram(ctx, j.CLI, "openclaw gateway install", j.CLI.Argv("gateway", "install", "--force"))
		}
	}
	return nil
}

// stopAndRefresh stops a running Gateway, and takes the state as it left it.
func (j *job) stopAndRefresh(ctx context.Context) error {
	if !j.u.Running {
		return nil
	}
	j.say("Stopping the Gateway...")
	if err := j.Stop(ctx); err != nil {
		return err
	}
	return j.refreshState(ctx)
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
			continue // it may yet be rolled back, and serve again
		}
		serving, stamp := in.Gateway().Answers(ctx), stateStamp(in)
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

// refreshState replaces the update's snapshot by one with the present state. The record names a stored one throughout.
func (j *job) refreshState(ctx context.Context) error {
	store := j.Snapshots()
	store.Progress = nil
	snap, err := store.Find(string(j.u.Snapshot))
	if err == nil {
		snap, err = store.RefreshState(ctx, snap)
	}
	if err != nil {
		return fmt.Errorf("the state could not be copied: %w", err)
	}
	last := j.u
	last.Snapshot = snap.ID
	if err := j.record.Save(History{Last: &last, Skipped: j.history.Skipped}); err != nil {
		return err
	}
	j.u.Snapshot = snap.ID
	return store.Prune(snap)
}
