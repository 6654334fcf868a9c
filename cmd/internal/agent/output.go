package agent

import (
	"bytes"
	"strings"

	"github.com/clawtriage/clawtriage/redact"
)

// lines is a writer that splits its input into lines. It never holds more than
// max bytes: a longer line is counted and dropped whole, because a part of it
// could be neither parsed nor safely redacted.
type lines struct {
	max     int
	each    func(line []byte)
	dropped int

	buf  []byte
	over bool
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if l.over = l.over || len(l.buf)+len(part) > l.max; !l.over {
			l.buf = append(l.buf, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

// flush ends the current line.
func (l *lines) flush() {
	if l.over {
		l.dropped++
	} else if len(l.buf) > 0 {
		l.each(l.buf)
	}
	l.buf, l.over = l.buf[:0], false
}

// tail is a writer that keeps at least the last max bytes, and about twice that at most.
type tail struct {
	max int
	buf []byte
	cut bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.buf = append(t.buf, p...)
	if len(t.buf) > 2*t.max {
		t.buf, t.cut = append(t.buf[:0], t.buf[len(t.buf)-t.max:]...), true
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.buf) }

// excerpt redacts all that was kept, so that a secret of many lines is seen
// whole, and then returns the last lines that fit in maxEvidence.
func (t *tail) excerpt(r *redact.Redactor) string {
	text := t.String()
	if t.cut {
		// The first line may begin in the middle of a secret.
		_, text, _ = strings.Cut(text, "\n")
	}
	text = strings.TrimSpace(r.Text(redact.Plain(text)))
	if len(text) > maxEvidence {
		text = strings.ToValidUTF8(text[len(text)-maxEvidence:], "")
		if _, whole, ok := strings.Cut(text, "\n"); ok {
			return whole
		}
	}
	return text
}
