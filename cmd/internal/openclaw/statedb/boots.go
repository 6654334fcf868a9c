package statedb

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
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
	Fault                string // why the newest start failed, not yet redacted
}

// StableAfter is the breaker's window: a Gateway that outlives it had recovered.
const StableAfter = 5 * time.Minute

// crashMemory is how long a crash makes the next start suspect.
const crashMemory = 15 * time.Minute

// CrashLoop returns the newest crash loop, if there is one.
func (s State) CrashLoop() (Loop, bool) {
	var loop Loop
	next := time.Time{} // when the following boot started
	for _, b := range s.Boots {
		end := cmp.Or(b.Ended, next, b.Started)
		stable := b.Outcome == "safe_mode_stable" || (b.Outcome != "startup_failed" && end.Sub(b.Started) >= StableAfter)
		failed := b.Outcome == "startup_failed" || b.Outcome == ""
		if stable || (!failed && !b.tripped) {
			// This boot ends a series. It belongs to that series if the breaker was on.
			if !loop.Tripped.IsZero() {
				break
			}
			loop, next = Loop{}, b.Started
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
		loop.Fault = cmp.Or(loop.Fault, b.Fault)
		loop.Began, next = b.Started, b.Started
	}
	return loop, !loop.Tripped.IsZero()
}

// lifeOf is at most how long the boot at index i lasted, if it died early. Otherwise it is 0.
func (s State) lifeOf(i int) time.Duration {
	if b := s.Boots[i]; i > 0 && b.Outcome == "" && s.Boots[i-1].Started.Sub(b.Started) < StableAfter {
		return s.Boots[i-1].Started.Sub(b.Started)
	}
	return 0
}

// CrashesAfter is how long the Gateway must last to outlive its recent crashes. It is 0 if there were none.
func (s State) CrashesAfter(now time.Time) (life time.Duration) {
	for i, b := range s.Boots {
		// The gap to the next start is longer than the life, so the shortest is the best measure.
		if gap := s.lifeOf(i); gap > 0 && now.Sub(b.Started) < crashMemory && (life == 0 || gap < life) {
			life = gap
		}
	}
	return life
}

// DiedEarly reports whether a boot is known to have crashed within minutes.
func (s State) DiedEarly(id string) bool {
	i := slices.IndexFunc(s.Boots, func(b Boot) bool { return b.ID == id })
	return i >= 0 && s.lifeOf(i) > 0
}

// LastServed is the start of the newest boot that lasted for minutes and then stopped in good order, or zero.
func (s State) LastServed() time.Time {
	for _, b := range s.Boots {
		if b.Outcome != "startup_failed" && b.Ended.Sub(b.Started) >= StableAfter {
			return b.Started
		}
	}
	return time.Time{}
}

// HoldsChannels reports that the crash-loop breaker was on at the last start, so that no channel started by itself.
func (s State) HoldsChannels() bool { return len(s.Boots) > 0 && s.Boots[0].tripped }
