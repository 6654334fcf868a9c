package statedb

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// abandonAfter is how long OpenClaw itself leaves an idle run alone.
const abandonAfter = 30 * time.Minute

// A Run is one update, as OpenClaw's update history (its "ledger") records it.
type Run struct {
	ID       string    `json:"id"`
	Status   string    `json:"status"` // running, succeeded, failed, rolled-back or skipped
	Reason   string    `json:"reason,omitempty"`
	Target   string    `json:"target,omitempty"` // the intended version, if it was resolved
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
	Finished time.Time `json:"finished,omitzero"`
	Driver   Process   `json:"driver,omitzero"`
	// Repair marks a run of `openclaw update repair`, which finishes an update and installs no version.
	Repair bool `json:"repair,omitempty"`

	// The details are not kept when a Run is stored.
	Phase, Method        string `json:"-"`
	Before, After, Steps []byte `json:"-"` // JSON, which may be malformed
}

func readRuns(ctx context.Context, db *sql.DB) ([]Run, error) {
	return selectRows(ctx, db, scanRun, `
		SELECT run_id, status, phase, coalesce(reason, ''), created_at_ms, updated_at_ms, finished_at_ms,
			origin_json, target_json, before_json, after_json, steps_json
		FROM update_runs ORDER BY created_at_ms DESC LIMIT ?`, recentRows)
}

func scanRun(rows *sql.Rows) (Run, error) {
	var r Run
	var started, updated, finished sql.NullInt64
	var origin struct{ Driver Process }
	var target struct{ Version, Kind, InstallationMethod string }
	err := rows.Scan(&r.ID, &r.Status, &r.Phase, &r.Reason, &started, &updated, &finished,
		jsonColumn{&origin}, jsonColumn{&target}, &r.Before, &r.After, &r.Steps)
	r.Started, r.Updated, r.Finished = fromMillis(started), fromMillis(updated), fromMillis(finished)
	r.Driver, r.Target, r.Method = origin.Driver, target.Version, cmp.Or(target.InstallationMethod, target.Kind)
	var steps []struct{ Step string }
	_ = json.Unmarshal(r.Steps, &steps)
	hasStep := func(prefix string) bool {
		return slices.ContainsFunc(steps, func(s struct{ Step string }) bool { return strings.HasPrefix(s.Step, prefix) })
	}
	r.Repair = r.Target == "" && hasStep("finalize:") && !hasStep("staging") && !hasStep("validating")
	return r, err
}

// A jsonColumn scans JSON text into a value. A malformed detail costs only that detail.
type jsonColumn struct{ into any }

func (c jsonColumn) Scan(value any) error {
	_ = json.Unmarshal(fmt.Appendf(nil, "%s", value), c.into)
	return nil
}

func fromMillis(millis sql.NullInt64) time.Time {
	if !millis.Valid {
		return time.Time{}
	}
	return time.UnixMilli(millis.Int64).UTC()
}

// Succeeded reports an update that reached its target, or found it installed.
func (r Run) Succeeded() bool {
	return r.Status == "succeeded" || (r.Status == "skipped" && r.Reason == "already-current")
}

// Liveness says whether the run's updater is still at work, and why.
func (r Run) Liveness(now time.Time) (boot.Liveness, string) {
	if r.Status != "running" {
		return boot.Dead, "the run has finished"
	}
	liveness, why := r.Driver.Liveness()
	if liveness == boot.Unknown && now.Sub(r.Updated) > abandonAfter {
		// As after a container was replaced. OpenClaw gives such a run up too.
		return boot.Dead, "the run has been idle for over 30 minutes"
	}
	return liveness, why
}
