// Package pasted reads whatever a user has of a failure: a record, terminal output, a log, a report or a zip.
// It returns redacted sources for package cause, of a bounded size however long the input is.
package pasted

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// Limits on one input.
const (
	maxText = 4 << 30
	maxLine = 8 << 20
	// sniffed is how many bytes decide what kind of file it is.
	sniffed = 4096
)

// Faults of an input that holds nothing to diagnose.
var (
	ErrEmpty  = errors.New("it is empty; give the output of the command that failed, with 2>&1 if you pipe it, or a log")
	ErrBinary = errors.New(`it is not text or a zip: it holds bytes such as \x00. Give a log or terminal output, in UTF-8`)
)

// Read returns the accounts of a failure that r holds.
func Read(r io.Reader, redactor *redact.Redactor) ([]cause.Source, error) {
	buffered := bufio.NewReaderSize(r, sniffed)
	head, _ := buffered.Peek(4) // an error comes again with the next read
	switch {
	case string(head) == "PK\x03\x04" || string(head) == "PK\x05\x06":
		return readZip(r, buffered, redactor)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")): // a rotated log
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return readText(unpacked, redactor)
	}
	return readText(buffered, redactor)
}

// readText unwraps, then redacts, and only then chooses what to keep.
func readText(r io.Reader, redactor *redact.Redactor) ([]cause.Source, error) {
	bounded := &io.LimitedReader{R: r, N: maxText}
	text := bufio.NewReaderSize(osutil.NewTextReader(bounded), sniffed)
	head, err := text.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if isBinary(head) {
		return nil, ErrBinary
	}

	u, kept := newUnwrapper(text, redactor), &excerpt{}
	switch err := redactor.Copy(kept, u); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("a line is longer than %d MiB, so it is no log or terminal output", maxLine>>20)
	case err != nil:
		return nil, err
	case bounded.N == 0:
		return nil, fmt.Errorf("larger than %d GiB; give its end, as with tail", maxText>>30)
	}

	var sources []cause.Source
	if rest := kept.String(); strings.TrimSpace(rest) != "" {
		sources = append(sources, cause.Source{Text: rest})
	}
	if u.record != nil {
		u.record.Rewrite(func(text string) string { return redactor.Text(redact.Plain(text)) })
		sources = append(sources, cause.Source{Failure: u.record})
	}
	if len(sources) == 0 {
		return nil, ErrEmpty
	}
	return sources, nil
}

// isBinary reports more control characters than a terminal leaves. A run of NULs counts once, as a crash leaves them in logs.
func isBinary(head []byte) bool {
	odd := 0
	for i, c := range head {
		if (c < '\a' || ('\x0f' < c && c < ' ' && c != '\x1b')) && (i == 0 || head[i-1] != c) {
			odd++
		}
	}
	return odd*50 > len(head)
}
