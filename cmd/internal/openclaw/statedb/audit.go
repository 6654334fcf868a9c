package statedb

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// A Finish is the audit trail's row for an agent run that ended.
type Finish struct {
	Sequence                     int64
	Time                         time.Time
	RunID, SessionKey, SessionID string
	Status                       FinishStatus
}

// A FinishStatus is the audit trail's word for how a run ended. Alone it does
// not say whether the user was answered.
type FinishStatus string

// The statuses that we tell apart; any other is a failure.
const (
	FinishSucceeded FinishStatus = "succeeded"
	FinishCancelled FinishStatus = "cancelled"
	FinishTimedOut  FinishStatus = "timed_out"
)

// ReadFinishes lists the runs that ended at or after since, oldest first. Rows
// can lag by seconds. The error matches fs.ErrNotExist if there is no database.
func (d Database) ReadFinishes(ctx context.Context, since time.Time) ([]Finish, error) {
	all, err := readRows(ctx, d.Path, func(rows *sql.Rows) (f Finish, err error) {
		var millis int64
		err = rows.Scan(&f.Sequence, &millis, &f.RunID, &f.SessionKey, &f.SessionID, &f.Status)
		f.Time = time.UnixMilli(millis)
		return f, err
	}, `SELECT sequence, occurred_at, run_id, session_key, coalesce(session_id, ''), status FROM audit_events
		WHERE occurred_at >= ? AND action = 'agent.run.finished' AND run_id NOT NULL AND session_key NOT NULL
		ORDER BY sequence`, since.UnixMilli())
	if err != nil {
		return nil, fmt.Errorf("cannot read OpenClaw's state database %s: %w", d.Path, err)
	}
	return all, nil
}
