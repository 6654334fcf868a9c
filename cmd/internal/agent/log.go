package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

const (
	logVersion = 1
	maxLog     = 1 << 20
)

// An eventLog writes a turn's events as JSON lines. Past maxLog bytes it only
// counts them, and closes with that count and the run's ending.
type eventLog struct {
	w       io.Writer
	size    int
	omitted int
	ending  Event
	err     error
}

func (l *eventLog) add(e Event) {
	switch {
	case l.w == nil || e.Kind == KindProgress || e.Kind == KindHeartbeat:
	case l.size < maxLog:
		l.write(e)
	default:
		l.omitted++
		if e.Kind == KindEnd || e.Kind == KindFailure {
			l.ending = e
		}
	}
}

func (l *eventLog) write(e Event) {
	if l.err != nil {
		return
	}
	var line []byte
	line, l.err = json.Marshal(struct {
		Version int `json:"version"`
		Event
	}{logVersion, e})
	if l.err == nil {
		l.size += len(line) + 1
		_, l.err = l.w.Write(append(line, '\n'))
	}
}

// close returns the first error met while writing.
func (l *eventLog) close() error {
	if l.ending.Kind != "" {
		l.omitted--
	}
	if l.omitted > 0 {
		l.write(Event{Time: time.Now().UTC(), Kind: KindNotice, Text: fmt.Sprintf("the log is full: %d events were left out", l.omitted)})
	}
	if l.ending.Kind != "" {
		l.write(l.ending)
	}
	return l.err
}
