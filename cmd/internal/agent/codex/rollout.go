package codex

import (
	"cmp"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// runningTotal is the running total of a conversation's tokens.
type runningTotal struct {
	Input      int64 `json:"input_tokens"` // includes both cache counts
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
}

// beyond is the part of the total that is not yet counted.
func (t runningTotal) beyond(counted agent.Usage) agent.Usage {
	return agent.Usage{
		InputTokens:      max(0, t.Input-t.CacheRead-t.CacheWrite-counted.InputTokens),
		OutputTokens:     max(0, t.Output-counted.OutputTokens),
		CacheReadTokens:  max(0, t.CacheRead-counted.CacheReadTokens),
		CacheWriteTokens: max(0, t.CacheWrite-counted.CacheWriteTokens),
	}
}

// A rollout follows the file in which Codex records a conversation. That has the total after each request, while
// the stream has it only at the end of the turn.
type rollout struct {
	home, path string // Codex's home, and the file once it is found
	offset     int64
	lines      wire.Lines

	isCalling bool // the model's latest item is a tool call, or its output
	// total is the latest, and goingOn the latest after which the turn went on.
	total, goingOn runningTotal
}

func newRollout(t agent.Turn) *rollout {
	user := cmp.Or(t.Env.Get("HOME"), t.Env.Get("USERPROFILE"))
	r := &rollout{home: cmp.Or(t.Env.Get("CODEX_HOME"), filepath.Join(user, ".codex"))}
	if !filepath.IsAbs(r.home) {
		r.home = filepath.Join(t.Dir, r.home)
	}
	r.lines = wire.Lines{Max: wire.MaxLine, Each: r.line}
	return r
}

// read takes in what was added. What cannot be read is counted at the end of the turn.
func (r *rollout) read(thread string) {
	if r.path == "" && agent.ConversationID.MatchString(thread) {
		found, _ := fs.Glob(os.DirFS(r.home), "sessions/*/*/*/rollout-*-"+thread+".jsonl") // the id holds no wildcard
		if len(found) > 0 {
			r.path = filepath.Join(r.home, found[len(found)-1])
		}
	}
	if file, err := os.Open(r.path); err == nil {
		defer file.Close()
		n, _ := io.Copy(&r.lines, io.NewSectionReader(file, r.offset, math.MaxInt64-r.offset)) // the next read goes on
		r.offset += n
	}
}

func (r *rollout) line(line []byte) {
	var l struct {
		Type    string
		Payload struct {
			Type   string
			Thread *runningTotal `json:"thread_token_usage"` // as soon as the response has ended
			Info   struct {
				Total *runningTotal `json:"total_token_usage"` // once its tool calls have
			}
		}
	}
	wire.Parse(line, &l)
	if item := l.Payload.Type; l.Type == "response_item" {
		r.isCalling = strings.Contains(item, "_call") && item != "web_search_call" // which is part of a response
	}
	if total := cmp.Or(l.Payload.Thread, l.Payload.Info.Total); total != nil {
		r.total = *total
		if r.isCalling {
			r.goingOn = *total
		}
	}
}
