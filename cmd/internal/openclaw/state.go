package openclaw

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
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
	// Notice is the failed update that the Gateway has yet to announce, if any.
	Notice *Notice
}

// A Notice is a pending failed-update notification, without its delivery route or continuation.
type Notice struct {
	Time    time.Time
	Failure Failure
}

// StatePath is the state database.
func (in *Installation) StatePath() string {
	return filepath.Join(in.StateDir, "state", "openclaw.sqlite")
}

// StateStamp changes whenever the state database does. It opens nothing.
func (in *Installation) StateStamp() string { return databaseStamp(in.StatePath()) }

// ReadState reads the state database. The error matches fs.ErrNotExist if there is none.
func (in *Installation) ReadState(ctx context.Context) (State, error) {
	var s State
	err := readDatabase(ctx, in.StatePath(), func(db *sql.DB) error {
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
		return s, fmt.Errorf("cannot read OpenClaw's state database %s: %w", in.StatePath(), err)
	}
	return s, nil
}

func readNotice(ctx context.Context, db *sql.DB) (*Notice, error) {
	notices, err := selectRows(ctx, db, func(rows *sql.Rows) (*Notice, error) {
		var millis int64
		var payload []byte
		if err := rows.Scan(&millis, &payload); err != nil {
			return nil, err
		}
		return parseNotice(millis, payload), nil
	}, `SELECT ts, payload_json FROM gateway_restart_sentinel WHERE sentinel_key = 'current' AND kind = 'update'`)
	if len(notices) == 0 {
		return nil, err
	}
	return notices[0], err
}

func parseNotice(millis int64, payload []byte) *Notice {
	var p struct {
		Status string `json:"status"`
		Stats  struct {
			Result
			Steps []struct {
				Name    string `json:"name"`
				Facts   []Fact `json:"failureFacts"`
				Log     Step   `json:"log"`
				Advised bool   `json:"advisory"`
			} `json:"steps"`
		} `json:"stats"`
	}
	_ = json.Unmarshal(payload, &p) // a mistyped detail costs only that detail
	result := p.Stats.Result
	if result.Status = p.Status; !failedOutcome(result.Status, result.Reason) {
		return nil
	}
	for _, s := range p.Stats.Steps {
		if !s.Advised {
			s.Log.Name, s.Log.FailureFacts = s.Name, s.Facts
			result.Steps = append(result.Steps, s.Log)
		}
	}
	f := Failure{Kind: UpdateFailure, Result: result}
	f.Result.Steps = f.FailedSteps()
	return &Notice{Time: time.UnixMilli(millis), Failure: f}
}
