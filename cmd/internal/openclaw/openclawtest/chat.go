package openclawtest

import (
	"cmp"
	"crypto/rand"
	_ "embed" // the captures
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

const agentSchema = `
	PRAGMA journal_mode = WAL;
	PRAGMA user_version = 23;
	CREATE TABLE session_nodes (session_key PRIMARY KEY, current_session_id, entry_json, status, updated_at);
	CREATE TABLE transcript_events (session_id, seq INTEGER PRIMARY KEY, event_json, created_at, event_zstd);
	CREATE TABLE trajectory_runtime_events (session_id, seq INTEGER PRIMARY KEY, run_id, event_json, created_at)`

const auditSchema = `CREATE TABLE IF NOT EXISTS audit_events
	(sequence INTEGER PRIMARY KEY, occurred_at, action, status, session_key, session_id, run_id)`

// Captured from OpenClaw 2026.9.6, and trimmed.
var (
	//go:embed testdata/runs.json
	capturedRuns []byte
	//go:embed testdata/session.json
	capturedSession string
)

// WriteAgent executes statements in the main agent's database, which it creates if absent.
func WriteAgent(t testing.TB, stateDir string, statements ...string) {
	t.Helper()
	_ = open(t, filepath.Join(stateDir, "agents", "main", "agent", "openclaw-agent.sqlite"), agentSchema, statements).Close()
}

// A Chat is a direct Telegram conversation.
type Chat struct {
	Key, SessionID string
	Peer           string // "" for no channel; the captured sender is 1004
	Status         string
	Ended          time.Time // of its last turn, if that matters
	Error          string
}

// WriteChat inserts a conversation, or replaces the one with its key.
func WriteChat(t testing.TB, stateDir string, c Chat) {
	t.Helper()
	entry := strings.ReplaceAll(capturedSession, "1004", c.Peer)
	if c.Peer == "" {
		entry = `{"delivery":{"kind":"none"}}`
	}
	if !c.Ended.IsZero() {
		entry = fmt.Sprintf(`%s,"status":%q,"endedAt":%d,"lastRunError":%q}`, entry[:strings.LastIndex(entry, "}")], c.Status, c.Ended.UnixMilli(), c.Error)
	}
	WriteAgent(t, stateDir, insert("session_nodes", c.Key, c.SessionID, entry, c.Status, millis(c.Ended)))
}

// A Turn is what the databases hold of one agent run.
type Turn struct {
	RunID  string
	Status string          // of its audit row; "" for no row
	Ended  json.RawMessage // the data of its session.ended event, if any
	Events []json.RawMessage
	Packed bool // store the events as large ones are
}

// CapturedTurn returns a case of testdata/runs.json under runID, or a random one.
func CapturedTurn(t testing.TB, name, runID string) Turn {
	t.Helper()
	var all map[string]json.RawMessage
	var turn Turn
	if json.Unmarshal(capturedRuns, &all) != nil || json.Unmarshal(all[name], &turn) != nil {
		t.Fatalf("no captured run is called %q", name)
	}
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(all[name]), turn.RunID, cmp.Or(runID, rand.Text()))), &turn); err != nil {
		t.Fatal(err)
	}
	return turn
}

// WriteTurn appends a run that ended at that time.
func WriteTurn(t testing.TB, stateDir string, c Chat, turn Turn, at time.Time) {
	t.Helper()
	var rows []string
	for _, event := range turn.Events {
		row := insert("transcript_events", c.SessionID, nil, event, millis(at), nil)
		if turn.Packed {
			row = fmt.Sprintf("INSERT INTO transcript_events VALUES ('%s', NULL, NULL, %d, x'%x')",
				c.SessionID, millis(at), zstd.EncodeTo(nil, event))
		}
		rows = append(rows, row)
	}
	if len(turn.Ended) > 0 && string(turn.Ended) != "null" {
		ended := object{"type": "session.ended", "data": turn.Ended}
		rows = append(rows, insert("trajectory_runtime_events", c.SessionID, nil, turn.RunID, ended, millis(at)))
	}
	WriteAgent(t, stateDir, rows...)
	if turn.Status != "" {
		WriteState(t, stateDir, auditSchema,
			insert("audit_events", nil, millis(at), "agent.run.finished", turn.Status, c.Key, c.SessionID, turn.RunID))
	}
}
