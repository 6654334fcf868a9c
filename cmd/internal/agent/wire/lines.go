// Package wire carries bytes to and from an agent, and reads its JSON leniently.
package wire

import "bytes"

// MaxLine is the longest line of an agent's stream that is read.
const MaxLine = 8 << 20

// Lines is a writer that splits its input into lines. It never holds more than
// Max bytes: a longer line is counted and dropped whole, because a part of it
// could be neither parsed nor safely redacted.
type Lines struct {
	Max     int
	Each    func(line []byte)
	Dropped int

	buf  []byte
	over bool
}

func (l *Lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.over = l.over || len(l.buf)+len(part) > l.Max
		if !l.over {
			l.buf = append(l.buf, part...)
		}
		if part[len(part)-1] == '\n' {
			l.Flush()
		}
	}
	return len(p), nil
}

// Flush ends the current line.
func (l *Lines) Flush() {
	if l.over {
		l.Dropped++
	} else if len(l.buf) > 0 {
		l.Each(l.buf)
	}
	l.buf, l.over = l.buf[:0], false
}
