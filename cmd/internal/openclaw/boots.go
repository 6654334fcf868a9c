package openclaw

import (
	"context"
	"database/sql"
	"time"
)

// A Boot is one start of the Gateway.
type Boot struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitempty"` // "" while it runs, and after a crash

	// The details are not kept when a Boot is stored.
	tripped bool // the crash-loop breaker was on
	reason  string
}

func readBoots(ctx context.Context, db *sql.DB) ([]Boot, error) {
	return selectRows(ctx, db, func(rows *sql.Rows) (Boot, error) {
		var b Boot
		var started, ended sql.NullInt64
		err := rows.Scan(&b.ID, &started, &ended, &b.Outcome, &b.tripped, &b.reason)
		b.Started, b.Ended = fromMillis(started), fromMillis(ended)
		return b, err
	}, `SELECT boot_id, started_at_ms, completed_at_ms, coalesce(outcome, ''),
			startup_reason IS 'gateway.crash_loop_breaker', coalesce(reason, '')
		FROM gateway_boot_lifecycle ORDER BY started_at_ms DESC LIMIT ?`, 20*recentRows)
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
		crashed := b.Outcome == "" && (next.IsZero() || next.Sub(b.Started) < stableAfter)
		if failed := b.Outcome == "startup_failed" || crashed; !failed && !b.tripped {
			if !loop.Tripped.IsZero() {
				break
			}
			loop, reason, next = Loop{}, "", b.Started
			continue
		}
		if loop.Last.IsZero() {
			loop.Last = b.Started
		}
		if b.tripped {
			loop.Tripped = b.Started
		}
		if reason == "" && b.Outcome == "startup_failed" {
			reason = b.reason
		}
		loop.Began, next = b.Started, b.Started
	}
	loop.Failure = Failure{Kind: CrashLoop, Error: "The Gateway keeps failing to start and has tripped its crash-loop breaker."}
	if reason != "" {
		loop.Failure.Result.Steps = []Step{{Name: "gateway start", StderrTail: reason}}
	}
	return loop, !loop.Tripped.IsZero()
}
