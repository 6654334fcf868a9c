package openclaw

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

// Reasons that we give to a run whose updater died.
const (
	ReasonAbandoned    = "abandoned"
	ReasonNeverStarted = "abandoned-while-requested"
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
	phase, method string
	before, after Build
	steps         []ledgerStep
}

type ledgerStep struct {
	Step         string `json:"step"`
	Status       string `json:"status"`
	Detail       string `json:"detail"`
	ExitCode     *int64 `json:"exitCode"`
	FailureFacts []Fact `json:"failureFacts"`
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
	err := rows.Scan(&r.ID, &r.Status, &r.phase, &r.Reason, &started, &updated, &finished,
		jsonColumn{&origin}, jsonColumn{&target}, jsonColumn{&r.before}, jsonColumn{&r.after}, jsonColumn{&r.steps})
	r.Started, r.Updated, r.Finished = fromMillis(started), fromMillis(updated), fromMillis(finished)
	r.Driver, r.Target, r.method = origin.Driver, target.Version, cmp.Or(target.InstallationMethod, target.Kind)
	r.Repair = r.Target == "" && r.hasStep("finalize:") && !r.hasStep("staging") && !r.hasStep("validating")
	return r, err
}

func (r Run) hasStep(prefix string) bool {
	return slices.ContainsFunc(r.steps, func(s ledgerStep) bool { return strings.HasPrefix(s.Step, prefix) })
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

// Failure converts a run that failed, or whose updater died.
func (r Run) Failure(now time.Time) (Failure, bool) {
	f := Failure{Kind: UpdateFailure, Result: Result{
		RunID: r.ID, Status: "error", Mode: "unknown", Reason: r.Reason, Before: r.before, After: r.after, Steps: []Step{},
	}}
	for _, m := range []PackageManager{NPM, PNPM, Bun, Git} {
		if strings.HasPrefix(r.method, string(m)) {
			f.Result.Mode = string(m)
		}
	}
	switch r.Status {
	case "failed", "rolled-back":
	case "skipped":
		if r.Reason == "dry-run" || r.Reason == "cancelled" || !failedOutcome(r.Status, r.Reason) {
			return Failure{}, false
		}
	case "running":
		if liveness, _ := r.Liveness(now); liveness != boot.Dead {
			return Failure{}, false
		}
		f.Error = fmt.Sprintf("The updater (pid %d) is gone, but its run was never finished; it stopped in phase %q.",
			r.Driver.PID, r.phase)
		f.Result.Reason = ReasonAbandoned
		if r.phase == "requested" {
			f.Result.Reason = ReasonNeverStarted
		}
	default:
		return Failure{}, false
	}
	for _, s := range r.steps {
		if s.Status == "failed" && (s.Detail != "" || s.ExitCode != nil || s.FailureFacts != nil) {
			step := Step{Name: s.Step, ExitCode: s.ExitCode, StderrTail: s.Detail, FailureFacts: s.FailureFacts}
			f.Result.Steps = append(f.Result.Steps, step)
		}
	}
	return f, true
}
