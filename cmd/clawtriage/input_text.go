package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

var errNotText = errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark; unpack or convert it first")

// asText returns the text in r, which may be gzipped. Reading fails where r turns out to hold something else.
func asText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if head, _ := buffered.Peek(2); string(head) == "\x1f\x8b" { // an error comes again with the next read
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return &onlyText{r: osutil.NewTextReader(r)}, nil
}

// onlyText passes decoded text, and fails on a cluster of bytes that text does not have. It lets
// stray ones through, since logs hold them: a Latin-1 letter, or the zeros that a crash leaves.
type onlyText struct {
	r     io.Reader
	last  uint32 // the last bytes read
	doubt int    // rises with each stray byte, and falls by one with any other
}

const (
	controlDoubt = 16
	invalidDoubt = 8
	maxDoubt     = 48
)

func (t *onlyText) Read(p []byte) (int, error) {
	const replacement = 0xEFBFBD // U+FFFD, which decoding leaves for an invalid byte
	n, err := t.r.Read(p)
	for _, c := range p[:n] {
		switch t.last = t.last<<8 | uint32(c); {
		case t.last&0xFFFF == 0: // a run of zeros counts once
		case c < '\a' || c > '\x0f' && c < ' ' && c != '\x1b':
			t.doubt += controlDoubt
		case t.last&0xFFFFFF == replacement:
			t.doubt += invalidDoubt
		case t.doubt > 0:
			t.doubt--
		}
		if t.doubt > maxDoubt {
			return 0, errNotText
		}
	}
	return n, err
}
