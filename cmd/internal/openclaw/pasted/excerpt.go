package pasted

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// What is kept of a long text, in bytes.
const (
	maxTail = 256 << 10
	// maxPiece is the longest line. A longer one is kept as several.
	maxPiece = 4 << 10
	// Around a line that bears on the diagnosis.
	contextBefore = 1 << 10
	contextAfter  = 4 << 10
)

// An excerpt keeps the end of a text and, from before that, the last sign of each kind with the lines round it.
type excerpt struct {
	tail    []byte
	dropped int64 // the bytes before tail
	column  int
	signs   map[string]span
}

// A span is some whole lines, and where in the text they begin.
type span struct {
	at   int64
	text []byte
}

func (e *excerpt) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		for e.column+len(line) > maxPiece {
			cut := maxPiece - e.column
			if space := bytes.LastIndexByte(line[:cut], ' '); space > cut/2 {
				cut = space
			}
			e.tail, line, e.column = append(append(e.tail, line[:cut]...), '\n'), line[cut:], 0
		}
		if e.tail, e.column = append(e.tail, line...), e.column+len(line); bytes.HasSuffix(line, []byte("\n")) {
			e.column = 0
		}
		if len(e.tail) > 2*maxTail {
			e.shorten()
		}
	}
	return len(p), nil
}

// shorten drops all but about maxTail bytes, and keeps the signs among what it drops.
func (e *excerpt) shorten() {
	lineStart := func(at int) int { return bytes.LastIndexByte(e.tail[:min(max(at, 0), len(e.tail))], '\n') + 1 }
	cut, at := lineStart(len(e.tail)-maxTail), 0
	last := map[string]int{}
	for line := range strings.Lines(string(e.tail[:cut])) {
		if kind, ok := cause.Sign(line); ok {
			last[kind] = at
		}
		at += len(line)
	}
	if e.signs == nil {
		e.signs = map[string]span{}
	}
	for kind, at := range last {
		from, to := lineStart(at-contextBefore), lineStart(at+maxPiece+contextAfter)
		e.signs[kind] = span{e.dropped + int64(from), bytes.Clone(e.tail[from:to])}
	}
	e.tail, e.dropped = append(e.tail[:0], e.tail[cut:]...), e.dropped+int64(cut)
}

// String returns what was kept, in order, with cause.Gap where lines are missing.
func (e *excerpt) String() string {
	spans := append(slices.Collect(maps.Values(e.signs)), span{e.dropped, e.tail})
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.at, b.at) })
	var text strings.Builder
	var end int64
	for _, s := range spans {
		if s.at > end {
			text.WriteString(cause.Gap + "\n")
			end = s.at
		}
		if written := end - s.at; written < int64(len(s.text)) {
			text.Write(s.text[written:])
			end = s.at + int64(len(s.text))
		}
	}
	return text.String()
}
