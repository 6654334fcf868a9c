package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// runFix does one step of --restore. It returns an error only if the attempt cannot go on.
func (h *repairRun) runFix(ctx context.Context, x fix, f facts) (err error) {
	p := &h.progress
	p.fixes = append(p.fixes, x)
	p.markChanged(false) // each fix waits for the Gateway that it starts
	p.agent = notAsked
	if x.kind != startGateway {
		h.changed = time.Now()
	}
	switch x.kind {
	case startGateway:
		err = h.restart(ctx, f)
	case runDoctor:
		err = h.runDoctor(ctx, f)
	case disablePlugin:
		h.setGuesses(append(h.guesses, guess{fix: x}))
		err = h.switchPlugin(ctx, "disable", x.plugin, f)
	case undoGuess:
		err = h.undoGuess(ctx, f)
	default:
		err = h.restore(ctx, x, f)
	}
	if errors.Is(err, openclaw.ErrStopped) {
		h.watch.cancel(errServiceStopped)
	}
	switch {
	case ctx.Err() != nil, isUnproven(err):
		return errors.Join(err, ctx.Err())
	case err != nil:
		h.note(h.View.In.Excerpt(err.Error(), 400))
	}
	return nil
}

// A watchedGateway tells the attempt that a stop is its own, and keeps a start that failed out of its notes.
type watchedGateway struct {
	openclaw.Control
	h      *repairRun
	wanted bool // it is meant to run, and we may start it
}

func (h *repairRun) gateway(f facts) watchedGateway {
	return watchedGateway{h.Control(), h, f.mayStart()}
}

func (g watchedGateway) Stop(ctx context.Context) error {
	g.h.watch.ownStop.Store(true)
	g.h.progress.leftStopped = g.wanted
	return g.Control.Stop(ctx)
}

func (g watchedGateway) Start(ctx context.Context) error {
	defer g.h.watch.ownStop.Store(false)
	p := &g.h.progress
	p.leftStopped = false
	p.fixes, p.tried = append(p.fixes, fix{kind: startGateway}), append(p.tried, cause.GatewayRestart)
	err := g.Control.Start(ctx)
	if _, failedToRun := errors.AsType[*openclaw.CommandError](err); failedToRun || errors.Is(err, openclaw.ErrStopped) {
		return err
	}
	return ctx.Err() // the checks that follow say how the Gateway is
}

func (h *repairRun) restart(ctx context.Context, f facts) error {
	h.Tell.Say(event.Progress, "Restarting the Gateway...")
	gateway := h.gateway(f)
	err := gateway.Stop(ctx)
	if err == nil {
		err = gateway.Start(ctx)
	}
	done := incident.Remedy{Command: "restart the Gateway"}
	if err != nil {
		done.Fault = h.View.In.Excerpt(err.Error(), 300)
		return errors.Join(err, h.recordRemedy(done, "could not restart the Gateway"))
	}
	return h.recordRemedy(done, "restarted the Gateway")
}

// whileStopped runs a command of OpenClaw's with the Gateway stopped, and starts it again if mayStart then allows.
func (h *repairRun) whileStopped(ctx context.Context, f facts, mayStart func() bool, args ...string) error {
	gateway := h.gateway(f)
	if f.mayStart() {
		if err := gateway.Stop(ctx); err != nil {
			return err
		}
	}
	c := command{label: "openclaw " + shell.Join(args...), argv: h.CLI.Argv(args...)}
	worked, err := h.runCommand(ctx, c, true)
	// Whatever it changed, a start may now succeed.
	h.progress.fixes = slices.DeleteFunc(h.progress.fixes, func(x fix) bool { return x.kind == startGateway })
	if err != nil || !mayStart() || !worked || !f.mayStart() {
		return err
	}
	return gateway.Start(ctx)
}

// runDoctor does not start the Gateway on a config that Doctor has emptied, which would become the last good one.
func (h *repairRun) runDoctor(ctx context.Context, f facts) error {
	h.progress.tried = append(h.progress.tried, cause.DoctorFix)
	before := h.View.In.Config().Settings()
	if len(before) == 0 {
		// A copy that cannot be read leaves nothing to compare with, or to put back.
		_ = h.Snapshots().WithConfig(f.diff.Snapshot, func(path string) {
			before = h.View.In.WithConfig(path).Config().Settings()
		})
	}
	keptSettings := func() bool {
		after := h.View.In.Reload().Config()
		if h.progress.configEmptied = after.Err == nil && isEmptied(before, after.Settings()); h.progress.configEmptied {
			h.note("Doctor dropped much of the config")
		}
		return !h.progress.configEmptied
	}
	return h.whileStopped(ctx, f, keptSettings, "doctor", "--fix", "--non-interactive")
}

// isEmptied reports that a config has lost most of its settings, or the Gateway's secret.
func isEmptied(before, after []string) bool {
	lost := slices.DeleteFunc(slices.Clone(before), func(key string) bool { return slices.Contains(after, key) })
	lostSecret := slices.Contains(lost, "gateway.auth.token") || slices.Contains(lost, "gateway.auth.password")
	return lostSecret || 2*len(lost) > len(before)
}

func (h *repairRun) switchPlugin(ctx context.Context, verb, id string, f facts) error {
	if h.disabled = slices.DeleteFunc(h.disabled, func(other string) bool { return other == id }); verb == "disable" {
		h.disabled = append(h.disabled, id)
	}
	return h.whileStopped(ctx, f, func() bool { return true }, "plugins", verb, "--", id)
}

func (h *repairRun) restore(ctx context.Context, x fix, f facts) error {
	store, changes := h.Snapshots(), x.changes(f)
	r, err := store.Plan(f.diff, changes)
	if err != nil {
		return err
	}
	// Old code never starts on newer state, whatever else is mended.
	r.Start = f.mayStart() && (!f.diff.TooOld || r.Has(snapshot.State) || r.After.Version != r.Before.Version)
	err = h.runRestore(ctx, r, f)
	switch {
	case errors.Is(err, tree.ErrDamaged) && r.Snapshot != "":
		h.damaged, h.progress.fixes = append(h.damaged, r.Snapshot), nil // begin anew, with an older copy
	case r.Step != snapshot.Done:
	case x.guess:
		h.setGuesses(append(h.guesses, guess{x, []snapshot.Restore{*r}}))
	default:
		h.buildOnGuess(*r)
	}
	if r.Step == snapshot.Done && r.Has(snapshot.Config) {
		h.progress.configEmptied = false
	}
	return err
}

func (h *repairRun) runRestore(ctx context.Context, r *snapshot.Restore, f facts) error {
	r.Claim = h.Lease.ID()
	err := h.Snapshots().Restore(ctx, r, h.gateway(f))
	if r.Step != snapshot.Done {
		return err
	}
	h.note(h.View.In.Redact(r.Summary()))
	return errors.Join(err, h.recordRestores())
}

// recordRestores copies into the attempt the restores of its claim that stand, whichever run finished them.
func (h *repairRun) recordRestores() error {
	history, _ := h.Snapshots().History() // the restore itself reports a record that it could not write
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		ours := slices.DeleteFunc(snapshot.Standing(history), func(r snapshot.Restore) bool { return r.Claim != last.Claim })
		last.Restores, last.Advice = h.Describe(ours, history)
		for _, id := range h.disabled {
			last.Advice = append(last.Advice, "To turn the plugin on again: "+shell.Native.Line("openclaw", "plugins", "enable", id))
		}
		return nil
	})
}

// Describe words restores, given newest first, for an attempt's record.
func (w *Worker) Describe(restores, history []snapshot.Restore) (all []incident.Restore, advice []string) {
	for _, r := range slices.Backward(restores) {
		done := incident.Restore{
			ID: string(r.ID), Snapshot: string(r.Snapshot), Summary: w.View.In.Redact(r.Summary()), SetAside: r.SetAside(),
		}
		lines := r.Advice(w.View.In)
		if r.WentBack() {
			done.From, done.To = r.Before.Version, r.After.Version
			if times := snapshot.RolledBack(history, done.From); times > 1 {
				lines = append(lines, fmt.Sprintf("%s has now been rolled back %d times.", done.From, times))
			}
		}
		all = append(all, done)
		advice = append(advice, slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(advice, line) })...)
	}
	return all, advice
}
