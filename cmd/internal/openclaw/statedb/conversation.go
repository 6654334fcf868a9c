package statedb

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

// ErrUnknownSchema marks a database that lacks a column which we read. Its version alone never does.
var ErrUnknownSchema = errors.New("its schema is unknown")

// A Conversation is what an agent's database says of one session key. Its text is not yet redacted.
type Conversation struct {
	SessionID string // of Transcript and Endings
	Current   bool   // the key still names that session: it was not reset or deleted
	Running   bool   // also true after a crash, until the Gateway has resumed the turn
	Route     Route
	// Transcript is the session's newest messages, oldest first.
	Transcript Transcript
	// Endings is keyed by run id. A run that never reached the model has none.
	Endings map[string]Ending
}

// A Route is where a conversation's replies go.
type Route struct {
	Channel string // "" if it has no chat channel
	Peer    string // the other party of a direct chat, else ""
}

// An Ending is the runtime's own account of how a run ended.
type Ending struct {
	Time          time.Time `json:"-"`
	Aborted       bool
	ExternalAbort bool
	StopReason    string
}

// ReadConversation reads a session as it was at until; "" means the key's current
// session. The error matches fs.ErrNotExist if the agent has no database.
func (d Database) ReadConversation(ctx context.Context, sessionKey, sessionID string, until time.Time) (Conversation, error) {
	var c Conversation
	err := readDatabase(ctx, d.Path, func(db *sql.DB) (err error) {
		if c, err = readSession(ctx, db, sessionKey, sessionID); err != nil {
			return err
		}
		if c.Endings, err = readEndings(ctx, db, c.SessionID, until); err != nil {
			return err
		}
		c.Transcript, err = readTranscript(ctx, db, c.SessionID, until)
		return err
	})
	if !c.Current && len(c.Transcript) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		if older, found := d.readConversationFiles(sessionKey, sessionID, until); found {
			return older, nil
		}
	}
	if err != nil {
		return c, fmt.Errorf("cannot read OpenClaw's agent database %s: %w", d.Path, err)
	}
	return c, nil
}

func readSession(ctx context.Context, db *sql.DB, sessionKey, sessionID string) (Conversation, error) {
	found, err := selectRows(ctx, db, func(rows *sql.Rows) (c Conversation, err error) {
		var entry []byte
		err = rows.Scan(&c.SessionID, &c.Running, &entry)
		c.Route = parseRoute(entry)
		return c, err
	}, `SELECT coalesce(current_session_id, ''), status IS 'running', entry_json FROM session_nodes WHERE session_key = ?`, sessionKey)
	if len(found) == 0 {
		return Conversation{SessionID: sessionID}, err
	}
	c := found[0]
	c.Current = sessionID == "" || sessionID == c.SessionID
	if !c.Current {
		c.SessionID = sessionID
	}
	return c, err
}

func parseRoute(entry []byte) Route {
	type origin struct{ Provider, ChatType, From string }
	var e struct {
		Delivery struct {
			Kind    string
			Context struct{ Channel string }
			Origin  origin
		}
		// Before 2026.8:
		DeliveryContext struct{ Channel string }
		Origin          origin
	}
	_ = json.Unmarshal(entry, &e) // a mistyped detail costs only that detail
	d := e.Delivery
	if channel := e.DeliveryContext.Channel; d.Kind == "" && channel != "" && channel != "webchat" {
		d.Kind, d.Context.Channel, d.Origin = "external", channel, e.Origin
	}
	if d.Kind != "external" {
		return Route{}
	}
	route := Route{Channel: d.Context.Channel}
	if d.Origin.ChatType == "direct" && d.Origin.Provider == route.Channel {
		route.Peer = strings.TrimPrefix(d.Origin.From, route.Channel+":")
	}
	return route
}

func readEndings(ctx context.Context, db *sql.DB, sessionID string, until time.Time) (map[string]Ending, error) {
	endings := map[string]Ending{}
	_, err := selectRows(ctx, db, func(rows *sql.Rows) (struct{}, error) {
		var runID string
		var millis int64
		var data []byte
		var e Ending
		err := rows.Scan(&runID, &millis, &data)
		_ = json.Unmarshal(data, &e) // a mistyped detail costs only that detail
		e.Time = time.UnixMilli(millis)
		endings[runID] = e // a run's last attempt wins
		return struct{}{}, err
	}, `SELECT coalesce(run_id, ''), created_at, event_json ->> '$.data' FROM trajectory_runtime_events
		WHERE session_id = ? AND created_at <= ? AND instr(event_json, '"session.ended"')
			AND iif(json_valid(event_json), event_json ->> '$.type', '') = 'session.ended'
		ORDER BY seq`, sessionID, until.UnixMilli())
	return endings, err
}

// AbortSlack is how far apart the log and the databases may date one abort.
const AbortSlack = time.Minute

// Replied reports whether the run that was aborted at about that time gave a
// final reply. known is false if the transcript store cannot say.
func (d Database) Replied(ctx context.Context, sessionKey, sessionID string, at time.Time) (replied, known bool) {
	c, err := d.ReadConversation(ctx, sessionKey, sessionID, at.Add(AbortSlack))
	if err != nil {
		return false, false
	}
	runID, nearest := "", AbortSlack
	for id, e := range c.Endings {
		if gap := e.Time.Sub(at).Abs(); e.Aborted && gap <= nearest {
			runID, nearest = id, gap
		}
	}
	turn := c.Transcript.Turn(runID, at)
	return turn.Replied(), len(turn) > 0
}
