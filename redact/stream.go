package redact

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	windowSize = 256 << 10 // text that is examined at once
	lookahead  = 32 << 10  // the end of a window, which is examined again with the next
)

// Copy writes src to dst, redacted exactly as by [Redactor.Text], in bounded
// memory. It holds back up to 256 KiB until more input or the end arrives. If
// reading fails, what was read is still written.
func (r *Redactor) Copy(dst io.Writer, src io.Reader) error {
	var window bytes.Buffer
	// One window is rewritten and written while the next is searched.
	written := make(chan error, 1)
	written <- nil
	for {
		_, readErr := window.ReadFrom(io.LimitReader(src, int64(windowSize-window.Len())))
		s, more := window.String(), readErr == nil && window.Len() == windowSize
		spans, rest := r.find(s), ""
		if more {
			s, spans, rest = splitWindow(s, spans)
		}
		err := <-written
		if err == nil {
			go func() {
				_, err := io.WriteString(dst, r.rewrite(s, spans))
				written <- err
			}()
			if !more {
				err = <-written
			}
		}
		if err != nil {
			return fmt.Errorf("write redacted text: %w", err)
		}
		if readErr != nil {
			return fmt.Errorf("read text to redact: %w", readErr)
		}
		if !more {
			return nil
		}
		window.Reset()
		window.WriteString(rest)
	}
}

// splitWindow parts a full window into a head that is ready, with its spans, and
// a rest that needs more input. It never parts a secret from its evidence.
func splitWindow(s string, spans []span) (head string, headSpans []span, rest string) {
	limit := len(s) - lookahead
	cut := limit
	for _, breaks := range []string{"\n", ",", " \t\r\"'"} {
		if i := strings.LastIndexAny(s[limit-lookahead:limit], breaks); i >= 0 {
			cut = limit - lookahead + i + 1
			break
		}
	}
	n := len(spans)
	for i, sp := range slices.Backward(spans) {
		if sp.end > cut {
			n, cut = i, min(cut, sp.from)
		}
	}
	if cut >= lookahead {
		return s[:cut], spans[:n], s[cut:]
	}
	// One secret fills the window. Its middle would be removed anyway: drop that
	// now, and read on to find its end.
	for _, sp := range spans {
		if sp.end-sp.start > lookahead {
			return "", nil, s[:inWord(s, sp.start+lookahead/4)] + s[inWord(s, sp.end-lookahead/4):]
		}
	}
	// Many secrets share evidence, as in an endless list: cut between two.
	for cut = limit; n < len(spans) && spans[n].start < limit; n++ {
		cut = max(cut, spans[n].end)
	}
	return s[:cut], spans[:n], s[cut:]
}

// inWord returns a place near i that follows a word's letter, and so no backslash.
func inWord(s string, i int) int {
	for j := i; j < i+lookahead/8; j++ {
		if is(s, j-1, alnum) && !is(s, j, newline) {
			return j
		}
	}
	return i
}
