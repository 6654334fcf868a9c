package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// prepare downloads what is not staged, and takes the snapshot. No snapshot, no update.
func (j *job) prepare(ctx context.Context) (result, error) {
	if j.resumed {
		return j.interrupted(), j.Finish(ctx)
	}
	var err error
	began := time.Now()
	if download := j.CLI.ManagerArgv(j.View.Program.Download(j.u.To)...); j.u.Direct && download != nil {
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
		return j.interrupted(), nil
	}
	if err != nil {
		return j.refused(ctx, err)
	}
	j.done(began, "Took snapshot %s", snap.ID)
	j.u.Snapshot, j.u.Launched = snap.ID, time.Now().UTC()
	return onDone, nil
}

// install swaps the package in, or runs the updater, and judges what that left. After an interruption it only judges.
func (j *job) install(ctx context.Context) (result, error) {
	err := errInterrupted
	switch {
	case j.resumed:
		if err := j.Finish(ctx); change.IsUnproven(err) || j.Snapshots().Unfinished() {
			return "", err
		}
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
	// A package that was swapped in was found whole when it was staged.
	wasSwapped := err == nil && j.u.Direct && j.View.Program.Prefix() != ""
	if installed == j.u.To && (err == nil || !j.u.Direct) && (wasSwapped || j.isWhole(ctx)) {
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

// installDirectly is all of the downtime, but for the start.
func (j *job) installDirectly(ctx context.Context) error {
	if err := j.stopAndRefresh(ctx); err != nil {
		return err
	}
	if err := j.swap(ctx); err != nil {
		return err
	}
	j.Refresh(ctx)
	j.CLI.LeaveService = true
	if err := j.migrate(ctx); err != nil {
		return err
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

// swap renames the staged package into place. pnpm and bun keep records of theirs, so they install it themselves.
func (j *job) swap(ctx context.Context) (err error) {
	began := time.Now()
	if j.View.Program.Prefix() != "" {
		var step snapshot.Restore
		step, err = j.Apply(ctx, remedy.Plan{What: "install " + j.u.To, Staged: j.staged}, change.Terms{InUpdate: true})
		for _, other := range step.Others {
			j.Tell.Say(event.Remark, other+" runs the same package, so its Gateway needs Doctor and a restart too.")
		}
	} else {
		j.say("Installing %s...", j.u.To)
		err = j.RunProgram(ctx, j.CLI, "the install", j.CLI.ManagerArgv(j.View.Program.Reinstall(j.u.To)...))
	}
	if err == nil {
		j.done(began, "Swapped the package")
	}
	return err
}

// migrate runs Doctor and updates the plugins, but for what the trial has shown to change nothing.
func (j *job) migrate(ctx context.Context) error {
	t, began := j.u.Trial, time.Now()
	if t.Idle {
		return nil
	}
	// Doctor may now download the plugins that it needs. The trial has left them in npm's cache.
	j.CLI.Extra = append(slices.Clone(openclaw.UpdateDoctorEnv), "OPENCLAW_UPDATE_POST_CORE_CONVERGENCE=1", "npm_config_prefer_offline=true")
	defer func() { j.CLI.Extra = nil }()
	doctor := func() error {
		_, err := j.Apply(ctx, remedy.Doctor("the version has changed"), change.Terms{InUpdate: true})
		return err
	}
	if err := doctor(); err != nil {
		return err
	}
	j.done(began, "Migrated with Doctor")
	in := j.View.In.Reload()
	before := in.PluginVersions()
	if len(before) == 0 || (t.Verdict == trial.Passed && maps.Equal(before, t.Plugins)) {
		return nil
	}
	began = time.Now()
	j.say("Updating the plugins...")
	cli := j.CLI
	cli.Extra = osutil.Env{"npm_config_prefer_offline=true"}
	// One that stays as it was may work well enough. The proof decides.
	if err := j.RunProgram(ctx, cli, "openclaw plugins update", cli.Argv("plugins", "update", "--all")); change.IsUnproven(err) {
		return err
	}
	if maps.Equal(before, in.PluginVersions()) {
		return nil
	}
	defer j.done(began, "Updated the plugins")
	return doctor() // they may bring migrations of their own
}

// stopAndRefresh stops a running Gateway, and takes the state as it left it.
func (j *job) stopAndRefresh(ctx context.Context) error {
	if !j.u.Running {
		return nil
	}
	j.say("Stopping the Gateway...")
	j.u.Stopped = time.Now().UTC()
	if err := j.Stop(ctx); err != nil {
		return err
	}
	defer j.done(j.u.Stopped, "Stopped the Gateway, and copied its state")
	return j.refreshState(ctx)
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
