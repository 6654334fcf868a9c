package repair

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// cleanupTime is how long after its failure an updater may still remove files.
const cleanupTime = time.Minute

// mayChange reports that an attempt runs or may begin.
func (f facts) mayChange() bool {
	return f.options.changes() && f.hasClaim && (f.inAttempt || whyForbidden(f) == none)
}

func (f facts) mayRestore() bool { return f.options.Restore && f.mayChange() }

// restartComesFirst reports that a start may be all it takes, so that the state need not be read through yet.
func (h *repairRun) restartComesFirst() bool {
	isFirstLook := h.inc.Report.Quick || (!h.options.Restore && h.inc.Report.IsDown())
	return isFirstLook && h.mayChange() && len(h.Steps) == 0 && h.inc.Diagnosis.Cause != cause.DatabaseCorrupt
}

// gatherFindings reads what the remedies need to know, after a run of the checks.
func (h *repairRun) gatherFindings(ctx context.Context) error {
	if err := h.gather(ctx); err != nil {
		return err
	}
	in, s := h.View.In, &h.found
	*s = remedy.Situation{Steps: h.Steps[h.stepsBeforeAgent:]}
	h.copyError, h.uninstalled, h.restoreUndone = "", false, false
	if h.inc.Report.Status() == check.Fail && h.mayRestore() && !h.isBusy() {
		var err error
		if s.Diff, err = h.compare(ctx); err != nil {
			h.copyError = in.Excerpt(err.Error(), 400)
		}
	}
	if err := h.rediagnose(ctx); err != nil {
		return err
	}
	if d := s.Diff; d != nil {
		state, _ := in.ReadState(ctx) // a damaged database holds no evidence
		s.Served, s.Began, s.ChannelsWorked = h.View.Served(state), h.View.DownSince(), h.View.ChannelsWorked()
		s.FailingChannels = check.DegradedChannels(h.inc.Failure)
		if s.FailingChannels != nil {
			s.Began = h.View.FailingSince()
		}
		s.Crash, s.NewerServed = h.Installation().ReadCrash(ctx, h.inc, d.Snapshot, h.lastChange()), h.Installation().NewerHasServed(ctx, d)
		s.ServiceRemoved, h.uninstalled, h.restoreUndone = h.serviceLooksRemoved(d), h.looksUninstalled(), h.userUndidRestore(d.Snapshot)
	}
	if h.inc.Report.Status() == check.Fail && h.mayChange() && !h.isBusy() {
		s.Installs, s.DeadLocks, s.LostService = h.findInstalls(ctx), in.DeadLocks(), h.lostService(ctx, h.inc)
		s.Config, s.Serves = h.judgeConfig(ctx, s.Diff), in.Gateway().Ready(ctx) == nil
		s.Update = h.updateToTakeBack(ctx)
		s.Earlier, h.launches = h.triedBefore(), h.agentLaunches()
		isSavedSince := s.Config.Written.After(h.inc.Time) && !h.options.ByHand
		h.beingEdited = isSavedSince && intake.EditTimeLeft(in, h.config.Checks.Outage.Duration()) > 0
	}
	h.shown = h.View.Diagnose(h.inc.Report.Failure(), h.inc.Target)
	h.gateway = h.gatewayFacts(ctx, h.inc, s.Diff.ServiceDamage())
	return nil
}

// updateToTakeBack is an update that is convicted, and has not been gone back from before.
func (h *repairRun) updateToTakeBack(ctx context.Context) remedy.Update {
	if h.found.Diff == nil {
		return remedy.Update{}
	}
	u, version := h.Installation().BlamedUpdate(ctx, h.inc, *h.inc.Report), h.View.Program.Package().Version
	history, _ := h.Snapshots().History() // a damaged record names no step
	wentBack := func(step snapshot.Restore) bool {
		return step.Step == snapshot.Done && step.WentBack() && step.Before.Version == version && step.Remedy != ""
	}
	if u.Convicted && u.Before.ID != "" && !slices.ContainsFunc(history, wentBack) {
		if u.Diff, _ = h.Snapshots().Glance(ctx, u.Before, h.View.Program, h.CLI.Node); u.Diff != nil { // the alert has the command
			u.Carried = h.judgeConfig(ctx, u.Diff).Carried
		}
	}
	return u
}

// findInstalls says what the package manager could install. A package that cannot be read has left its version elsewhere.
func (h *repairRun) findInstalls(ctx context.Context) remedy.Installs {
	program := h.View.Program
	versions := []string{program.Package().Version, h.View.Version}
	for _, dir := range program.Leftovers() {
		versions = append(versions, openclaw.Program{Root: dir}.Package().Version)
	}
	i := remedy.Installs{Version: cmp.Or(append(versions, h.View.In.Config().WrittenBy())...)}
	if argv := program.Reinstall(i.Version); h.CLI.ManagerArgv(argv...) != nil {
		i.InPlace, i.Stages = argv, program.Manager() == openclaw.NPM
	}
	if previous := h.Installation().ReplacedVersion(ctx, h.inc, snapshot.Snapshot{}, i.Version); openclaw.IsBefore(previous, i.Version) {
		i.Previous = previous
	}
	hasZeroed := h.checks.files != nil && h.checks.files.HasZeroed() && h.isUntouched()
	i.LacksFiles = (hasZeroed || check.MissingFiles(ctx, h.View.In, program)) && !h.looksUninstalled()
	return i
}

// lastChange is when the attempt last did more than restart the Gateway, or zero.
func (h *repairRun) lastChange() time.Time {
	last := h.agentBegan
	for _, step := range h.Steps {
		if step.MayHaveChanged() && step.Started.After(last) {
			last = step.Started
		}
	}
	return last
}

// compare uses the newest snapshot with a sound copy of the package, or else OpenClaw's own copies. It may return both results.
func (h *repairRun) compare(ctx context.Context) (*snapshot.Difference, error) {
	store, program := h.Snapshots(), h.View.Program
	compare := store.Compare
	if h.restartComesFirst() {
		compare = store.Glance
	}
	var partial *snapshot.Difference
	all, faults := store.Whole()
	history, _ := store.History() // a damaged record names no step
	for _, snap := range all {
		isRolledBack := snapshot.RolledBack(history, snap.Version) > 0 && openclaw.IsBefore(program.Package().Version, snap.Version)
		if isRolledBack || slices.Contains(h.damaged, snap.ID) {
			continue
		}
		d, err := compare(ctx, snap, program, h.CLI.Node)
		if err == nil {
			err = d.DamagedCopy(func(kind snapshot.Kind) bool { return kind == snapshot.Package || kind == snapshot.Dependencies })
			partial = cmp.Or(partial, d)
		}
		faults = errors.Join(faults, err)
		if err == nil {
			return d, faults
		}
	}
	isWhole := func(p openclaw.Program) bool { return check.IsWhole(ctx, h.View.In, p) }
	borrowed, err := store.Borrow(ctx, program, isWhole)
	faults = errors.Join(faults, err)
	if partial != nil && !borrowed.Has(snapshot.Package) {
		return partial, faults
	}
	d, err := compare(ctx, borrowed, program, h.CLI.Node)
	return d, errors.Join(faults, err)
}

// updateMayHaveRemoved reports that the incident is a failed update, and that nothing has left dir since.
func (h *repairRun) updateMayHaveRemoved(dir string) bool {
	return h.inc.Failure.Kind == openclaw.UpdateFailure && !osutil.ModTime(dir).After(h.inc.Time.Add(cleanupTime))
}

// looksUninstalled reports a package that is gone without the traces that an interrupted swap leaves.
func (h *repairRun) looksUninstalled() bool {
	p := h.View.Program
	if p.Root == "" || !osutil.ModTime(p.Root).IsZero() || len(p.Leftovers()) > 0 || len(p.Launchers()) > 0 {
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
	history = slices.DeleteFunc(history, func(step snapshot.Restore) bool { return len(step.Moves) == 0 })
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
