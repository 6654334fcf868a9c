package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

const maxGatewayDetail = 600

func probeGateway(ctx context.Context, v *intake.View) display.GatewayNow {
	if v.In.Gateway().Remote {
		return display.GatewayNow{State: display.GatewayRemote, Detail: "it runs on another machine"}
	}
	status := v.In.Gateway().Status(ctx)
	if status.Down == nil {
		now := display.GatewayNow{State: display.GatewayUp, Since: time.Now().Add(-status.Uptime).UTC().Truncate(time.Second)}
		turns, _ := v.In.ReadTurns(ctx, now.Since) // what cannot be read is not shown
		if trouble := cmp.Or(status.Degradation(), turns.Trouble()); trouble != "" {
			now.State, now.Detail = display.GatewayDegraded, v.In.Excerpt(trouble, maxGatewayDetail)
		}
		now.Answered = turns.Answered.UTC()
		return now
	}
	ended := cmp.Or(v.LastBoot, &statedb.Boot{}).Ended
	if expected := v.Gateway(ctx); !expected.Running && !errors.Is(status.Down, openclaw.ErrNotReady) {
		return display.GatewayNow{State: display.GatewayStopped, Since: ended, Detail: expected.Why}
	}
	detail := v.In.Excerpt(status.Down.Error(), maxGatewayDetail)
	return display.GatewayNow{State: display.GatewayDown, Since: cmp.Or(v.DownSince(), ended), Detail: detail, Answered: v.Answered()}
}

// lastUpdate is the newer of ours, which may be nil, and the last run in OpenClaw's ledger, or nil.
func lastUpdate(ledger []statedb.Run, ours *update.Update) *display.LastUpdate {
	for _, run := range ledger {
		if ours != nil && (run.ID == ours.RunID || run.Started.Before(ours.Started) || !ours.State.IsOver()) {
			break
		}
		if run.Status != "skipped" {
			when := cmp.Or(run.Finished, run.Started)
			return &display.LastUpdate{Outcome: run.Status, To: run.Target, Time: when, Reason: run.Reason}
		}
	}
	if ours == nil {
		return nil
	}
	when := cmp.Or(ours.Ended, ours.Started)
	return &display.LastUpdate{Outcome: string(ours.State), To: ours.To, Time: when, Reason: ours.Reason}
}

// readRecovery reads what it can of store. installed is the version there now.
func readRecovery(store *snapshot.Store, installed string, pausedUntil time.Time) (display.Recovery, error) {
	r := display.Recovery{RestoreUnfinished: store.Unfinished(), SetAside: readSetAside(store)}
	if !pausedUntil.IsZero() {
		r.PausedUntil = &pausedUntil
	}
	all, listErr := store.Whole()
	if len(all) > 0 {
		r.Snapshot = new(describeSnapshot(store, all[0]))
	}
	upkeep, _, upkeepErr := store.Upkeep()
	if upkeep.Delay != "" {
		r.SnapshotDelay = &display.Delay{Reason: upkeep.Delay, Detail: upkeep.Detail, Since: upkeep.DelaySince}
	}
	history, historyErr := store.History()
	for _, done := range snapshot.Standing(history) {
		if from := done.Before.Version; done.WentBack() && done.After.Version == installed {
			times := snapshot.RolledBack(history, from)
			r.RolledBack = &display.Rollback{From: from, To: installed, Time: done.Started, Times: times}
			break
		}
	}
	return r, errors.Join(listErr, upkeepErr, historyErr)
}

// restores reports that scheduled runs have --restore: by the config, by the job that setup made, or by what a run has left.
func restores(h *home.Home, in *openclaw.Installation) bool {
	job, _ := setup.Target{Home: h, In: in}.Installed() // one that cannot be read has no flags
	return h.Config.Restore.Enabled || job.Restores(snapshot.Open(h, in))
}
