package openclaw

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// A Boot is one start of the Gateway.
type Boot struct {
	ID      string    `json:"id"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitempty"` // "" while it runs, and after a crash
	Fault   string    `json:"fault,omitempty"`   // why the start failed, not yet redacted

	tripped bool // the crash-loop breaker was on
}

func readBoots(ctx context.Context, db *sql.DB) ([]Boot, error) {
	return selectRows(ctx, db, func(rows *sql.Rows) (Boot, error) {
		var b Boot
		var started, ended sql.NullInt64
		err := rows.Scan(&b.ID, &b.PID, &started, &ended, &b.Outcome, &b.tripped, &b.Fault)
		b.Started, b.Ended = fromMillis(started), fromMillis(ended)
		return b, err
	}, `SELECT boot_id, pid, started_at_ms, completed_at_ms, coalesce(outcome, ''),
			startup_reason IS 'gateway.crash_loop_breaker', iif(outcome = 'startup_failed', coalesce(reason, ''), '')
		FROM gateway_boot_lifecycle ORDER BY started_at_ms DESC LIMIT ?`, 20*recentRows)
}

// Starting reports a Gateway whose process lives and has recorded no end.
func (b Boot) Starting() bool {
	_, err := boot.Of(b.PID)
	return b.Outcome == "" && err == nil
}

// StoppedCleanly reports a Gateway that was asked to stop.
func (b Boot) StoppedCleanly() bool { return b.Outcome == "clean_stop" }

// A Loop is an unbroken series of failed starts that tripped the breaker.
type Loop struct {
	Began, Tripped, Last time.Time
	Failure              Failure
}

// stableAfter is the breaker's window: a Gateway that outlives it had recovered.
const stableAfter = 5 * time.Minute

// CrashLoop returns the newest crash loop, if there is one.
func (s State) CrashLoop() (Loop, bool) {
	var loop Loop
	var reason string
	next := time.Time{} // when the following boot started
	for _, b := range s.Boots {
		end := cmp.Or(b.Ended, next, b.Started)
		stable := b.Outcome == "safe_mode_stable" || (b.Outcome != "startup_failed" && end.Sub(b.Started) >= stableAfter)
		failed := b.Outcome == "startup_failed" || b.Outcome == ""
		if stable || (!failed && !b.tripped) {
			// This boot ends a series. It belongs to that series if the breaker was on.
			if !loop.Tripped.IsZero() {
				break
			}
			loop, reason, next = Loop{}, "", b.Started
			if !b.tripped {
				continue
			}
		}
		if loop.Last.IsZero() {
			loop.Last = b.Started
		}
		if b.tripped {
			loop.Tripped = b.Started
		}
		reason = cmp.Or(reason, b.Fault)
		loop.Began, next = b.Started, b.Started
	}
	loop.Failure = Failure{Kind: CrashLoop, Error: "The Gateway keeps failing to start and has tripped its crash-loop breaker."}
	if reason != "" {
		loop.Failure.Result.Steps = []Step{{Name: "gateway start", StderrTail: reason}}
	}
	return loop, !loop.Tripped.IsZero()
}
