package pasted

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// maxDocument bounds a JSON document of several lines. A longer one is read as plain lines.
const maxDocument = 2 << 20

// An unwrapper reads text without its terminal codes, and with its JSON put into plain lines. It is not yet redacted.
type unwrapper struct {
	lines    *bufio.Scanner
	redactor *redact.Redactor
	out      bytes.Buffer

	document strings.Builder // the JSON that is still open
	depth    int             // of its brackets

	record *openclaw.Failure // the last one seen
}

func newUnwrapper(r io.Reader, redactor *redact.Redactor) *unwrapper {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(scanLines)
	return &unwrapper{lines: lines, redactor: redactor}
}

// scanLines also ends a line at a lone CR, with which a spinner draws over itself.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	if advance == 0 {
		line = bytes.TrimSuffix(data, []byte("\r"))
	}
	if i := bytes.IndexByte(line, '\r'); i >= 0 {
		return i + 1, line[:i], nil
	}
	if advance == 0 {
		return 0, nil, err
	}
	return advance, line, err
}

func (u *unwrapper) Read(p []byte) (int, error) {
	for u.out.Len() < len(p) && u.lines.Scan() {
		u.add(redact.Plain(u.lines.Text()))
	}
	if u.out.Len() == 0 {
		u.closeDocument()
	}
	if u.out.Len() == 0 {
		return 0, cmp.Or(u.lines.Err(), io.EOF)
	}
	return u.out.Read(p)
}

func (u *unwrapper) add(line string) {
	trimmed := strings.TrimSpace(line)
	// A document that was cut short ends at a fence, or where the next one begins.
	if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(line, `{"`) {
		u.closeDocument()
	}
	if u.depth == 0 && !strings.HasPrefix(trimmed, "{") && trimmed != "[" && !strings.HasPrefix(trimmed, "[{") {
		u.writeLine(line)
		return
	}
	u.document.WriteString(line)
	u.document.WriteByte('\n')
	u.depth += brackets(line)
	if u.depth <= 0 || u.document.Len() > maxDocument {
		u.closeDocument()
	}
}

// brackets is how many more a line of JSON opens than it closes.
func brackets(line string) (depth int) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth
}

func (u *unwrapper) closeDocument() {
	text := u.document.String()
	u.document.Reset()
	u.depth = 0
	if text == "" || u.addJSON(text) || u.addJSON(mend(text)) {
		return
	}
	for line := range strings.Lines(text) {
		u.writeLine(strings.TrimSuffix(line, "\n"))
	}
}

// mend undoes what copying and editing by hand do to JSON.
func mend(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(lastComma.ReplaceAllString(typography.Replace(text), "$1")), ",")
}

var lastComma = lazyregexp.MustCompile(`,(\s*[}\]])`)

// typography undoes what a word processor or a web page does to text.
var typography = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ", "\u202f", " ")

func (u *unwrapper) writeLine(line string) {
	// The journal or a container's runtime may put its own words before a line of the JSON log.
	if at := strings.Index(line, `{"0":`); at > 0 && u.addJSON(line[at:]) {
		return
	}
	if strings.ContainsAny(line, "“”‘’\u00a0\u202f") {
		line = typography.Replace(line)
	}
	u.out.WriteString(line)
	u.out.WriteByte('\n')
}
