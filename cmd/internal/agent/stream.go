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

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// Limits, in bytes.
const (
	maxLine  = 8 << 20  // a line of an agent's stream
	maxTail  = 64 << 10 // the unparsed output kept for redaction
	maxReply = 64 << 10 // the final reply
	maxText  = 2 << 10  // any other event's text
	maxName  = 128      // a tool's name or a call's id
)

// meterInterval bounds what requests can spend unseen when the guard is asked about none of their calls.
const meterInterval = 250 * time.Millisecond

// conversationID is narrow enough that an id can be stored as it is and passed
// as an argument.
var conversationID = lazyregexp.MustCompile(`^\w[\w.-]{0,127}$`)

// A stream carries one turn's output through its decoder and the redactor to
// the judge, the log and the caller.
type stream struct {
	turn                Turn
	decoder             decoder
	outLines, errLines  lines
	strayTail, errsTail keeper.Tail
	abort               func(error) // ends the turn, with a *stop

	metering sync.Mutex     // guards metered, and is taken before mu
	metered  meteredDecoder // nil if there is none, or the turn is over

	mu       sync.Mutex // orders the events of stdout and stderr; guards what follows
	judge    judge
	log      eventLog
	watchdog *watchdog
}

func newStream(t Turn, d decoder) *stream {
	s := &stream{turn: t, decoder: d, strayTail: keeper.Tail{Max: maxTail}, errsTail: keeper.Tail{Max: maxTail}, log: eventLog{w: t.Log}}
	s.watchdog, s.abort = newWatchdog(t, time.Now()), func(error) {}
	s.metered, _ = d.(meteredDecoder)
	s.outLines = lines{max: maxLine, each: s.outLine}
	s.errLines = lines{max: maxTail, each: s.errLine}
	return s
}

func (s *stream) stdout() io.Writer { return &s.outLines }
func (s *stream) stderr() io.Writer { return io.MultiWriter(&s.errsTail, &s.errLines) }

func (s *stream) outLine(line []byte) {
	object := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if bytes.HasPrefix(object, []byte("{")) && json.Valid(object) {
		s.emit(s.decoder.decode(object))
		return
	}
	_, _ = s.strayTail.Write(line) // cannot fail
}

func (s *stream) errLine(line []byte) {
	if d, ok := s.decoder.(stderrDecoder); ok {
		s.emit(d.decodeStderr(line))
	}
}

func (s *stream) emit(events []Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		e = s.sanitize(e)
		e.Usage = s.turn.Agent.price.fill(e.Usage)
		if !s.judge.observe(e) {
			continue
		}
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
func (s *stream) meter(isOver bool) (isSpent bool) {
	s.metering.Lock()
	defer s.metering.Unlock()
	if s.metered == nil {
		return false
	}
	if s.emit(s.metered.meter(isOver)); isOver {
		s.metered = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.judge.hasSpent(s.turn.MaxCostUSD)
}

// watch aborts the turn if it stalls, or goes on past its cap. It returns when ctx ends.
func (s *stream) watch(ctx context.Context, pid int) {
	ticker := time.NewTicker(s.watchdog.interval())
	defer ticker.Stop()
	var meterTicks <-chan time.Time
	if _, isMetered := s.decoder.(meteredDecoder); isMetered && s.turn.MaxCostUSD > 0 {
		meterTicks = time.Tick(meterInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-meterTicks:
			s.meter(false)
			continue
		case <-ticker.C:
		}
		s.mu.Lock()
		stalled := s.watchdog.look(time.Now(), func() treeSample { return sampleTree(ctx, pid) })
		s.mu.Unlock()
		if stalled != nil {
			s.abort(stalled)
			return
		}
	}
}

func (s *stream) sanitize(e Event) Event {
	limit := maxText
	switch e.Kind {
	case KindEnd:
		limit = maxReply
	case KindReasoning:
		limit = maxEvidence
	}
	e.Time = time.Now().UTC()
	e.Text, e.Tool, e.Call = s.clean(e.Text, limit), s.clean(e.Tool, maxName), s.clean(e.Call, maxName)
	e.Reason = s.clean(e.Reason, maxEvidence)
	if !conversationID.MatchString(e.Conversation) {
		e.Conversation = ""
	}
	return e
}

// clean strips terminal controls before it redacts, since they can split a
// secret, and copies the result, since a slice would keep the whole text alive.
func (s *stream) clean(text string, limit int) string {
	if text == "" {
		return ""
	}
	return strings.Clone(s.turn.Redactor.Excerpt(redact.Plain(text), limit))
}

// finish judges the turn. Nothing may be written to the stream after it.
func (s *stream) finish(exit keeper.Result, stopped *stop) Result {
	s.outLines.flush()
	s.errLines.flush()
	s.meter(true)
	if client, ok := s.decoder.(*acpClient); ok {
		exit, stopped = client.end(exit, stopped)
	}
	r := s.judge.result(exitInfo{
		exit: exit, stop: stopped,
		stderr: excerpt(&s.errsTail, s.turn.Redactor), stray: excerpt(&s.strayTail, s.turn.Redactor),
	})
	if n := s.outLines.dropped; n > 0 {
		r.Evidence = append(r.Evidence, fmt.Sprintf("output lines over %d MiB were not read: %d", maxLine>>20, n))
	}
	if err := s.log.close(); err != nil {
		r.Evidence = append(r.Evidence, "the event log is incomplete: "+s.clean(err.Error(), maxEvidence))
	}
	return r
}
