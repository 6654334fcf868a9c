package agent

import (
	"bytes"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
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

// excerpt redacts all that was kept, so that a secret of many lines is seen
// whole, and then returns the last lines that fit in maxEvidence.
func excerpt(t *keeper.Tail, r *redact.Redactor) string {
	text := strings.TrimSpace(r.Text(redact.Plain(t.String())))
	if len(text) > maxEvidence {
		text = strings.ToValidUTF8(text[len(text)-maxEvidence:], "")
		if _, whole, ok := strings.Cut(text, "\n"); ok {
			return whole
		}
	}
	return text
}
