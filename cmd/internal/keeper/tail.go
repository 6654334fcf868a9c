package keeper

import (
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
	if t.buf = append(t.buf, p...); len(t.buf) > 2*t.Max {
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
