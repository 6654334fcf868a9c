package keeper

import (
	"bytes"
	"strings"
	"sync"
)

// A Tail keeps at least the last Max bytes of a program's output, and about
// twice that at most. It may serve as both Stdout and Stderr.
type Tail struct {
	Max int

	mu  sync.Mutex
	buf []byte
	cut bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p...)
	if len(t.buf) > 2*t.Max {
		t.buf, t.cut = append(t.buf[:0], t.buf[len(t.buf)-t.Max:]...), true
	}
	return len(p), nil
}

// String returns what was kept, without a first line that may begin in the middle of a secret.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.buf)
	if t.cut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// A Head keeps the first Max bytes of a program's output. It may serve as both Stdout and Stderr.
type Head struct {
	Max int

	mu  sync.Mutex
	buf []byte
	cut bool
}

func (h *Head) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	n := min(len(p), h.Max-len(h.buf))
	h.buf, h.cut = append(h.buf, p[:n]...), h.cut || n < len(p)
	return len(p), nil
}

// Kept returns the output and whether there was more. A line that was cut is
// left out, since half a secret is hard to recognise.
func (h *Head) Kept() (output []byte, cut bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cut {
		return h.buf[:bytes.LastIndexByte(h.buf, '\n')+1], true
	}
	return h.buf, false
}
