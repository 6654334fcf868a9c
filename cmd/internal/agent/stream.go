package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// Limits, in bytes.
const (
	MaxTail  = 64 << 10 // the unparsed output kept for redaction
	maxReply = 64 << 10 // the final reply
	MaxText  = 2 << 10  // any other event's text
	MaxName  = 128      // a tool's name or a call's id
)

// meterInterval bounds what requests can spend unseen when the guard is asked about none of their calls.
const meterInterval = 250 * time.Millisecond

// ConversationID is narrow enough that an id can be stored as it is and passed
// as an argument.
var ConversationID = lazyregexp.MustCompile(`^\w[\w.-]{0,127}$`)

// A Stream carries one turn's output through its decoder and the redactor to
// the judge, the log and the caller.
type Stream struct {
	turn                Turn
	launch              Launch
	outLines, errLines  wire.Lines
	strayTail, errsTail keeper.Tail
	abort               func(error) // ends the turn, with a *stop

	metering sync.Mutex // guards isOver, and is taken before mu
	isOver   bool

	mu       sync.Mutex // orders the events of stdout and stderr; guards what follows
	judge    judge
	log      eventLog
	watchdog *watchdog
}

func newStream(t Turn, l Launch) *Stream {
	s := &Stream{turn: t, launch: l, log: eventLog{w: t.Log}, watchdog: newWatchdog(t, time.Now()), abort: func(error) {}}
	s.strayTail.Max, s.errsTail.Max = MaxTail, MaxTail
	s.outLines = wire.Lines{Max: wire.MaxLine, Each: s.outLine}
	s.errLines = wire.Lines{Max: MaxTail, Each: s.errLine}
	return s
}

func (s *Stream) stdout() io.Writer { return &s.outLines }
func (s *Stream) stderr() io.Writer { return io.MultiWriter(&s.errsTail, &s.errLines) }

func (s *Stream) outLine(line []byte) {
	object := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if bytes.HasPrefix(object, []byte("{")) && json.Valid(object) {
		s.Emit(s.launch.Decode(object))
		return
	}
	_, _ = s.strayTail.Write(line) // cannot fail
}

func (s *Stream) errLine(line []byte) {
	if s.launch.DecodeStderr != nil {
		s.Emit(s.launch.DecodeStderr(line))
	}
}

// hangUp stops an agent that stays after its turn, which is no fault of the turn.
var hangUp = &stop{SystemAborted, "stopped after its turn"}

// HangUp stops the agent, and leaves the outcome to its events.
func (s *Stream) HangUp() { s.abort(hangUp) }

// Emit redacts events, and passes them on.
func (s *Stream) Emit(events []Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		e = s.sanitize(e)
		e.Usage = s.turn.Agent.price.Fill(e.Usage)
		if !s.judge.observe(e) {
			continue
		}
		e.OutOfToolCalls = false // it was for the judge alone
		s.watchdog.observe(e)
		s.turn.gate.observe(e)
		if s.judge.overCap(e, s.turn.MaxCostUSD) {
			s.abort(costCap)
		}
		s.log.add(e)
		if s.turn.OnEvent != nil {
			s.turn.OnEvent(e)
		}
	}
}

// meter counts what the agent has recorded apart from its output, and reports whether the turn's cap is then spent.
func (s *Stream) meter(isOver bool) (isSpent bool) {
	s.metering.Lock()
	defer s.metering.Unlock()
	if s.launch.Meter == nil || s.isOver {
		return false
	}
	s.isOver = isOver
	s.Emit(s.launch.Meter(isOver))
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.judge.hasSpent(s.turn.MaxCostUSD)
}

// watch aborts the turn if it stalls, or goes on past its cap. It returns when ctx ends.
func (s *Stream) watch(ctx context.Context, pid int) {
	looks := time.Tick(s.watchdog.interval())
	var readings <-chan time.Time
	if s.launch.Meter != nil && s.turn.MaxCostUSD > 0 {
		readings = time.Tick(meterInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-readings:
			s.meter(false)
		case <-looks:
			s.mu.Lock()
			stalled := s.watchdog.look(time.Now(), func() treeSample { return sampleTree(ctx, pid) })
			s.mu.Unlock()
			if stalled != nil {
				s.abort(stalled)
				return
			}
		}
	}
}

func (s *Stream) sanitize(e Event) Event {
	limit := MaxText
	switch e.Kind {
	case KindEnd:
		limit = maxReply
	case KindReasoning:
		limit = maxEvidence
	}
	e.Time = time.Now().UTC()
	e.Text, e.Tool, e.Call = s.Clean(e.Text, limit), s.Clean(e.Tool, MaxName), s.Clean(e.Call, MaxName)
	e.Reason = s.Clean(e.Reason, maxEvidence)
	if !ConversationID.MatchString(e.Conversation) {
		e.Conversation = ""
	}
	return e
}

// Clean strips terminal controls before it redacts, since they can split a
// secret, and copies the result, since a slice would keep the whole text alive.
func (s *Stream) Clean(text string, limit int) string {
	if text == "" {
		return ""
	}
	return strings.Clone(s.turn.Redactor.Excerpt(redact.Plain(text), limit))
}

// finish judges the turn. Nothing may be written to the stream after it.
func (s *Stream) finish(exit keeper.Result, stopped *stop) Result {
	s.outLines.Flush()
	s.errLines.Flush()
	s.meter(true)
	if client := s.launch.Client; client != nil { // give it the exit that a one-shot command would have had
		if stopped == hangUp {
			exit, stopped = keeper.Result{Leftovers: exit.Leftovers}, nil
		}
		if client.End() {
			exit.ExitCode = 1
		}
	}
	r := s.judge.result(exitInfo{
		exit: exit, stop: stopped,
		stderr: LastLines(&s.errsTail, s.turn.Redactor), stray: LastLines(&s.strayTail, s.turn.Redactor),
	})
	if n := s.outLines.Dropped; n > 0 {
		r.Evidence = append(r.Evidence, fmt.Sprintf("output lines over %d MiB were not read: %d", wire.MaxLine>>20, n))
	}
	if err := s.log.close(); err != nil {
		r.Evidence = append(r.Evidence, "the event log is incomplete: "+s.Clean(err.Error(), maxEvidence))
	}
	return r
}
