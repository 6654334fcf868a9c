package repair

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

const (
	// crashWindow is how long before an incident a crash may lie and still be evidence on it.
	crashWindow = time.Hour
	// cleanupTime is how long after its failure an updater may still remove files.
	cleanupTime = time.Minute
)

// restoreFacts are how the installation differs from its snapshot, and what says why it fails.
type restoreFacts struct {
	diff      *snapshot.Difference // nil without --restore, and before the checks have failed under the claim
	copyError string               // why a snapshot could not be used

	configUnreadable bool
	crashed          bool     // the Gateway died, and not of its config
	crashCause       cause.ID // of the Gateway's last crash
	namedPlugins     []string // the enabled plugins that an error points at
	newerServed      bool     // a newer version than the snapshot's has been serving
	channelsWorked   bool     // with this very code and config

	// What the user may have meant.
	uninstalled, serviceRemoved, restoreUndone bool
}

// gatherRestore reads every file of the package, so its result is kept until something has run.
func (h *repairRun) gatherRestore(ctx context.Context) restoreFacts {
	if h.restoreFacts != nil {
		return *h.restoreFacts
	}
	var f restoreFacts
	var err error
	if f.diff, err = h.compare(ctx); err != nil {
		f.copyError = h.View.In.Excerpt(err.Error(), 400)
	}
	if f.diff != nil {
		f.configUnreadable = h.View.In.Config().Err != nil && len(f.diff.Config()) > 0
		f.crashCause, f.namedPlugins = h.readCrash(f.diff.Snapshot)
		if h.inc.Diagnosis.Cause == cause.BadRelease || h.inc.Diagnosis.Cause == cause.PluginFailure {
			f.crashed = h.View.In.Unchecked(h.View.Program).InspectService(ctx).Crashed()
		}
		f.newerServed = h.NewerHasServed(ctx, f.diff)
		f.uninstalled, f.serviceRemoved = h.looksUninstalled(), h.serviceLooksRemoved(f.diff)
		f.channelsWorked = h.View.ChannelsWorked()
		f.restoreUndone = h.userUndidRestore(f.diff.Snapshot)
	}
	h.restoreFacts = &f
	return f
}

// compare uses the newest snapshot that is sound, or else OpenClaw's own copies. It may return both results.
func (h *repairRun) compare(ctx context.Context) (*snapshot.Difference, error) {
	store, program := h.Snapshots(), h.View.Program
	all, faults := store.List()
	for _, snap := range all {
		if slices.Contains(h.damaged, snap.ID) {
			continue
		}
		d, err := store.Compare(ctx, snap, program, h.CLI.Node)
		if faults = errors.Join(faults, err); err == nil {
			return d, faults
		}
	}
	isWhole := func(p openclaw.Program) bool { return check.IsWhole(ctx, h.View.In, p) }
	borrowed, err := store.Borrow(ctx, program, isWhole)
	faults = errors.Join(faults, err)
	d, err := store.Compare(ctx, borrowed, program, h.CLI.Node)
	return d, errors.Join(faults, err)
}

// readCrash diagnoses the Gateway's last crash, and finds the plugins that it or the failure names.
func (h *repairRun) readCrash(snap snapshot.Snapshot) (cause.ID, []string) {
	in, since := h.View.In, h.lastWorked(snap, h.inc.Time.Add(-crashWindow))
	// A crash from before our last change was of another installation.
	record := h.inc.Failure.Text()
	if !h.changed.IsZero() {
		since, record = h.changed, ""
	}
	crash := in.LastCrash(since)
	if boot := h.View.LastBoot; boot != nil && boot.Started.After(since) {
		crash += "\n" + boot.Fault
	}
	evidence := strings.Join([]string{crash, record, h.inc.Report.Of(check.Plugins).Detail}, "\n")
	var named []string
	for _, plugin := range in.Plugins() {
		isBlamed := h.changed.IsZero() && h.inc.Failure.Blames(plugin.ID)
		if (isBlamed || plugin.NamedIn(evidence)) && !in.Config().PluginDisabled(plugin.ID) {
			named = append(named, plugin.ID)
		}
	}
	return h.View.Diagnose(openclaw.Failure{Error: in.Redact(crash)}, "").Cause, named
}

// NewerHasServed reports that a version newer than the snapshot's has run for a while, so users have relied on its state.
func (w *Worker) NewerHasServed(ctx context.Context, d *snapshot.Difference) bool {
	state, _ := w.View.In.ReadState(ctx)   // a damaged database holds no evidence
	upkeep, _, _ := w.Snapshots().Upkeep() // if it cannot be read, the Gateway's own history still can
	if slices.ContainsFunc(upkeep.ServedBoots, func(id string) bool { return !state.DiedEarly(id) }) {
		return true
	}
	order, ok := openclaw.CompareVersions(d.Installed, d.Snapshot.Version)
	installed := modTime(w.View.Program.Root)
	if !ok || order <= 0 || !installed.After(d.Snapshot.Taken) {
		return false
	}
	return state.ServedSince(installed) || w.View.In.Gateway().HasServed(ctx, d.Installed)
}

func modTime(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// updateMayHaveRemoved reports that the incident is a failed update, and that nothing has left dir since.
func (h *repairRun) updateMayHaveRemoved(dir string) bool {
	return h.inc.Failure.Kind == openclaw.UpdateFailure && !modTime(dir).After(h.inc.Time.Add(cleanupTime))
}

// looksUninstalled reports a package that is gone without the traces that an interrupted swap leaves.
func (h *repairRun) looksUninstalled() bool {
	p := h.View.Program
	if p.Root == "" || !modTime(p.Root).IsZero() || len(p.Leftovers()) > 0 || len(p.Launchers()) > 0 {
		return false
	}
	return !h.runner.Options.ByHand && !h.updateMayHaveRemoved(filepath.Dir(p.Root))
}

// serviceLooksRemoved reports a unit that went together with the link that enables
// it. Uninstalling the service does that, and a crash does not.
func (h *repairRun) serviceLooksRemoved(d *snapshot.Difference) bool {
	unit, link := d.LostService()
	return unit != "" && link != "" && !h.runner.Options.ByHand && !h.updateMayHaveRemoved(filepath.Dir(unit))
}

// userUndidRestore reports an undo by hand since the installation last worked, and since the last retry.
func (h *repairRun) userUndidRestore(snap snapshot.Snapshot) bool {
	history, _ := h.Snapshots().History() // a damaged record cannot be undone, and so was not
	if len(history) == 0 || h.runner.Options.ByHand {
		return false
	}
	last := history[0]
	isLatest := last.Started.After(snap.Taken) && last.Started.After(h.inc.Reopened)
	return last.ByHand && len(last.Undoes) > 0 && isLatest && time.Since(last.Started).Abs() < attemptWindow
}

// stoppedForUpdate reports a clean stop that the updater made, by the account of a failure whose run the ledger lacks.
func stoppedForUpdate(inc incident.Incident, last *statedb.Boot) bool {
	const (
		longestUpdate = 30 * time.Minute
		clockGrain    = 20 * time.Millisecond // of a file's date
	)
	if inc.Failure.Kind != openclaw.UpdateFailure || inc.RecordedDiagnosis().Cause != cause.RestartUnhealthy {
		return false
	}
	return last == nil || check.Span{From: inc.Time.Add(-longestUpdate), To: inc.Time.Add(clockGrain)}.Holds(last.Ended)
}
