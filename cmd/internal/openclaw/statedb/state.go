package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// KnownSchema is the newest schema of the state database that we were checked against.
const KnownSchema = 18

// recentRows bounds how much history is read from each table.
const recentRows = 50

// State is what OpenClaw's state database says. Its text is not yet redacted.
type State struct {
	Schema int
	Runs   []Run  // newest first
	Boots  []Boot // newest first
	// Notice is the update that the Gateway has yet to announce, if any.
	Notice *Notice
}

// A Notice is a pending notification of how an update ended.
type Notice struct {
	Time    time.Time
	Payload []byte // JSON, with the delivery route, which is private
}

// ReadState reads the state database. The error matches fs.ErrNotExist if there is none.
func (d Database) ReadState(ctx context.Context) (State, error) {
	var s State
	err := readDatabase(ctx, d.Path, func(db *sql.DB) error {
		if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&s.Schema); err != nil {
			return err
		}
		var runsErr, bootsErr, noticeErr error
		s.Runs, runsErr = readRuns(ctx, db)
		s.Boots, bootsErr = readBoots(ctx, db)
		s.Notice, noticeErr = readNotice(ctx, db)
		return errors.Join(runsErr, bootsErr, noticeErr)
	})
	if err != nil {
		return s, fmt.Errorf("cannot read OpenClaw's state database %s: %w", d.Path, err)
	}
	return s, nil
}

func readNotice(ctx context.Context, db *sql.DB) (*Notice, error) {
	notices, err := selectRows(ctx, db, func(rows *sql.Rows) (*Notice, error) {
		var millis int64
		var payload []byte
		err := rows.Scan(&millis, &payload)
		return &Notice{time.UnixMilli(millis), payload}, err
	}, `SELECT ts, payload_json FROM gateway_restart_sentinel WHERE sentinel_key = 'current' AND kind = 'update'`)
	if len(notices) == 0 {
		return nil, err
	}
	return notices[0], err
}
