package statedb

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxSessions    = 200 // of an agent, the most recent
	maxSessionFile = 64 << 20
	maxFileTail    = 4 << 20
)

// A SessionStatus is how a conversation's last turn stands.
type SessionStatus string

// The statuses that we tell apart.
const (
	SessionRunning SessionStatus = "running"
	SessionDone    SessionStatus = "done"
)

// A Session is a conversation's last turn. Its text is not yet redacted.
type Session struct {
	Key            string
	Status         SessionStatus
	Updated, Ended time.Time
	Error          string

	id    string
	entry []byte
}

// HasFailed is false of a turn that someone stopped.
func (s Session) HasFailed() bool { return s.Status == "failed" || s.Status == "timeout" }

func parseSession(key string, entry []byte) Session {
	var e struct {
		SessionID, LastRunError string
		Status                  SessionStatus
		UpdatedAt, EndedAt      int64
	}
	_ = json.Unmarshal(entry, &e) // a mistyped detail costs only that detail
	return Session{key, e.Status, time.UnixMilli(e.UpdatedAt), time.UnixMilli(e.EndedAt), e.LastRunError, e.SessionID, entry}
}

// sessionFile names a file in which releases before 2026.8 keep an agent's conversations.
func (d Database) sessionFile(name string) string {
	return filepath.Join(filepath.Dir(filepath.Dir(d.Path)), "sessions", filepath.Base(name))
}

// SessionsStamp changes when an agent's conversations do.
func (d Database) SessionsStamp() string {
	return d.Stamp() + osutil.Stamp(d.sessionFile("sessions.json"))
}

// ReadSessions lists an agent's recent conversations, from its database or else from its files.
func (d Database) ReadSessions(ctx context.Context) ([]Session, error) {
	all, err := readRows(ctx, d.Path, func(rows *sql.Rows) (Session, error) {
		var key string
		var entry []byte
		err := rows.Scan(&key, &entry)
		return parseSession(key, entry), err
	}, `SELECT session_key, entry_json FROM session_nodes ORDER BY updated_at DESC LIMIT ?`, maxSessions)
	if len(all) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return all, d.readError(err)
	}
	return d.readSessionFile(), nil
}

func (d Database) readSessionFile() (all []Session) {
	var entries map[string]json.RawMessage
	_ = osutil.ReadJSON(d.sessionFile("sessions.json"), maxSessionFile, &entries) // later releases have no such file
	for key, entry := range entries {
		all = append(all, parseSession(key, entry))
	}
	return all
}

// readConversationFiles is ReadConversation for those releases. found is false if they do not have the key.
func (d Database) readConversationFiles(key, sessionID string, until time.Time) (c Conversation, found bool) {
	sessions := d.readSessionFile()
	i := slices.IndexFunc(sessions, func(s Session) bool { return s.Key == key })
	if i < 0 {
		return c, false
	}
	s := sessions[i]
	c = Conversation{SessionID: s.id, Running: s.Status == SessionRunning, Route: parseRoute(s.entry), Endings: map[string]Ending{}}
	c.Current = sessionID == "" || sessionID == s.id
	if !c.Current {
		c.SessionID = sessionID
	}
	var runs []string // in the order in which they ended
	trajectory, _, _ := osutil.ReadTail(d.sessionFile(c.SessionID+".trajectory.jsonl"), maxFileTail)
	for line := range bytes.Lines(trajectory) {
		var e struct {
			Type, RunID string
			TS          time.Time
			Data        Ending
		}
		if json.Unmarshal(line, &e) == nil && e.Type == "session.ended" && !e.TS.After(until) {
			e.Data.Time = e.TS
			c.Endings[e.RunID], runs = e.Data, append(runs, e.RunID)
		}
	}
	transcript, _, _ := osutil.ReadTail(d.sessionFile(c.SessionID+".jsonl"), maxFileTail)
	for line := range bytes.Lines(transcript) {
		var e struct{ Timestamp time.Time }
		_ = json.Unmarshal(line, &e) // a line that is cut has no message
		m := parseMessage(line, e.Timestamp)
		// These messages name no run, so each belongs to the next that ended.
		if i := slices.IndexFunc(runs, func(id string) bool { return !c.Endings[id].Time.Before(m.Time) }); i >= 0 && m.RunID == "" {
			m.RunID = runs[i]
		}
		if !m.Time.IsZero() && !m.Time.After(until) {
			c.Transcript = append(c.Transcript, m)
		}
	}
	return c, true
}

// A Waiting is a message that a channel has received, and that has not been dispatched.
type Waiting struct {
	Received time.Time
	Error    string
}

// ReadWaiting lists those that came since a time, oldest first.
func (d Database) ReadWaiting(ctx context.Context, since time.Time) ([]Waiting, error) {
	all, err := readRows(ctx, d.Path, func(rows *sql.Rows) (w Waiting, err error) {
		var millis int64
		err = rows.Scan(&millis, &w.Error)
		w.Received = time.UnixMilli(millis)
		return w, err
	}, `SELECT received_at, coalesce(last_error, '') FROM channel_ingress_events
		WHERE received_at >= ? AND (status IN ('pending', 'claimed') OR (status = 'failed' AND last_error NOT NULL))
		ORDER BY received_at LIMIT 1000`, since.UnixMilli())
	return all, d.readError(err)
}
