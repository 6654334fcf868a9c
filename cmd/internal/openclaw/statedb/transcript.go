package statedb

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxEvents bounds how much of a transcript's end is read.
	maxEvents = 1000
	// maxEvent bounds one event once it is unpacked.
	maxEvent = 64 << 20
)

// A Transcript is a run of messages, oldest first.
type Transcript []Message

// A Message is what we use of a transcript's message. It keeps none of what was said.
type Message struct {
	Time   time.Time
	RunID  string // "" for a chat user's message
	Prompt bool   // it starts a turn
	Source Source // of a prompt
	Sender string // of a prompt from a chat
	Reply  bool   // final words for the user, said or sent by the message tool
	Stock  bool   // OpenClaw's stand-in for a reply that never came
	Fault  string // the provider's error, not yet redacted
}

// A Source is the part of OpenClaw that wrote a prompt.
type Source string

// The sources that matter to us.
const (
	FromHeartbeat Source = "heartbeat"
	FromRecovery  Source = "main_session_restart_recovery"
)

// Turn returns a run's prompt and messages. A chat's prompt bears no run id, so
// for a run with no message of its own it is the turn that was open at ended.
func (t Transcript) Turn(runID string, ended time.Time) Transcript {
	first, last := -1, -1
	for i, m := range t {
		if runID != "" && m.RunID == runID {
			last = i
			if first < 0 {
				first = i
			}
		}
	}
	if first < 0 {
		for i, m := range t {
			if !m.Time.After(ended) {
				first, last = i, i
			}
		}
	}
	if first < 0 {
		return nil
	}
	for first > 0 && !t[first].Prompt {
		first--
	}
	return t[first : last+1]
}

// Of returns the messages that bear a run's id.
func (t Transcript) Of(runID string) Transcript {
	return slices.DeleteFunc(slices.Clone(t), func(m Message) bool { return m.RunID != runID })
}

// Replied reports whether any message is a final reply.
func (t Transcript) Replied() bool {
	return slices.ContainsFunc(t, func(m Message) bool { return m.Reply })
}

var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxEvent))
})

func readTranscript(ctx context.Context, db *sql.DB, sessionID string, until time.Time) (Transcript, error) {
	packedColumn := "NULL" // before 2026.9.6 no event is packed
	if found, _ := selectRows(ctx, db, scanText, `SELECT name FROM pragma_table_info('transcript_events') WHERE name = 'event_zstd'`); len(found) > 0 {
		packedColumn = found[0]
	}
	all, err := selectRows(ctx, db, func(rows *sql.Rows) (Message, error) {
		var millis int64
		var event, packed []byte
		if err := rows.Scan(&millis, &event, &packed); err != nil {
			return Message{}, err
		}
		if event == nil && packed != nil {
			decoder, err := unpacker()
			if err == nil {
				event, err = decoder.DecodeAll(packed, nil)
			}
			if err != nil {
				return Message{}, err
			}
		}
		return parseMessage(event, time.UnixMilli(millis)), nil
	}, `SELECT created_at, event_json, `+packedColumn+` FROM transcript_events
		WHERE session_id = ? AND created_at <= ? ORDER BY seq DESC LIMIT ?`, sessionID, until.UnixMilli(), maxEvents)
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(m Message) bool { return m.Time.IsZero() }), err
}

// parseMessage returns the zero Message for any other kind of event.
func parseMessage(event []byte, at time.Time) Message {
	var e struct {
		Message struct {
			Role, Model, StopReason, ErrorMessage, IdempotencyKey string

			Content    json.RawMessage
			Provenance struct{ SourceTool Source }
			Own        struct{ RunID, SenderID string } `json:"__openclaw"`
		}
	}
	_ = json.Unmarshal(event, &e) // a mistyped detail costs only that detail
	raw := e.Message
	if raw.Role == "" {
		return Message{}
	}
	m := Message{Time: at, RunID: raw.Own.RunID, Fault: raw.ErrorMessage}
	switch key := raw.IdempotencyKey; {
	case raw.Role == "user":
		m.Prompt, m.Source, m.Sender = true, raw.Provenance.SourceTool, raw.Own.SenderID
		if id, ok := strings.CutSuffix(key, ":user"); ok {
			m.RunID = id
		}
	case raw.Role != "assistant":
	case raw.Model != "delivery-mirror":
		m.Reply = (raw.StopReason == "stop" || raw.StopReason == "length") && saysSomething(raw.Content)
	default:
		if id, ok := strings.CutSuffix(key, ":settled-finalization-fallback"); ok {
			m.RunID, m.Stock = id, true
		} else if id, _, ok := strings.Cut(key, ":message-tool:"); ok {
			m.RunID, m.Reply = id, true
		}
	}
	return m
}

// saysSomething reports content, a string or a list of blocks, that is more than a token of silence.
func saysSomething(content json.RawMessage) bool {
	var text string
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(content, &text) != nil && json.Unmarshal(content, &blocks) == nil {
		for _, b := range blocks {
			if b.Type == "text" {
				text += b.Text
			}
		}
	}
	return !slices.Contains([]string{"", "NO_REPLY", "HEARTBEAT_OK"}, strings.TrimSpace(text))
}
