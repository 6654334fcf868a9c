// Package display words results for a person, or as JSON. Output is aligned
// and plain; colour and progress appear only on a terminal. It formats what it is
// given, and reads nothing.
package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/clawtriage/clawtriage/redact"
)

// A Screen sends results to stdout, and progress and warnings to stderr. It is safe for concurrent use.
// A command gives it each result both as JSON and in words, and it prints one of them.
type Screen struct {
	// AsJSON keeps stdout for JSON. It is set before anything is printed.
	AsJSON bool

	out, err       io.Writer
	colour, redraw bool

	mu       sync.Mutex
	progress bool  // a progress line is showing
	failed   error // the first failed write of a result
}

// New returns a Screen. getenv is asked for NO_COLOR and TERM.
func New(stdout, stderr io.Writer, getenv func(string) string) *Screen {
	capable := getenv("TERM") != "dumb"
	return &Screen{
		out: stdout, err: stderr,
		colour: capable && IsTerminal(stdout) && getenv("NO_COLOR") == "", redraw: capable && IsTerminal(stderr),
	}
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// NotesOnTerminal reports whether what Note prints reaches a terminal.
func (s *Screen) NotesOnTerminal() bool { return IsTerminal(s.err) }

// OnTerminal reports whether anything that is printed does.
func (s *Screen) OnTerminal() bool { return IsTerminal(s.out) || IsTerminal(s.err) }

// Close clears any progress line, and returns the first error in writing a result.
func (s *Screen) Close() error {
	s.Progress("")
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// print gives words to stdout.
func (s *Screen) print(text string) {
	if !s.AsJSON {
		s.write(s.out, text)
	}
}

func (s *Screen) write(w io.Writer, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearProgress()
	if _, err := io.WriteString(w, text); err != nil && w == s.out && s.failed == nil {
		s.failed = fmt.Errorf("write the result: %w", err)
	}
}

func (s *Screen) clearProgress() {
	if s.progress {
		_, _ = io.WriteString(s.err, "\r\x1b[K")
		s.progress = false
	}
}

// Progress shows what is being waited for until the next output. "" clears it.
func (s *Screen) Progress(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearProgress()
	if s.redraw && text != "" {
		// A line that wrapped could not be cleared.
		_, _ = io.WriteString(s.err, redact.Clip(oneLine(text), 78))
		s.progress = true
	}
}

// Say prints a line of result.
func (s *Screen) Say(format string, args ...any) {
	s.print(redact.Plain(fmt.Sprintf(format, args...)) + "\n")
}

// Note prints a line on stderr.
func (s *Screen) Note(format string, args ...any) {
	s.write(s.err, redact.Plain(fmt.Sprintf(format, args...))+"\n")
}

// Warn reports a fault on stderr.
func (s *Screen) Warn(text string) { s.Note("clawtriage: %s", text) }

// JSON prints v, indented, if JSON is wanted.
func (s *Screen) JSON(v any) { s.encode(v, "  ") }

// JSONLine is JSON on one line.
func (s *Screen) JSONLine(v any) { s.encode(v, "") }

func (s *Screen) encode(v any, indent string) {
	if !s.AsJSON {
		return
	}
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		panic(err) // results are plain data
	}
	s.write(s.out, b.String())
}

// List makes a nil list encode as [].
func List[T any](list []T) []T { return append([]T{}, list...) }

// Table prints rows in aligned columns. A cell that is a state is coloured.
func (s *Screen) Table(rows [][]string) { s.print(s.table("", rows)) }

func (s *Screen) table(indent string, rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += s.paint(cell) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// paint colours a word that names a state or a result.
func (s *Screen) paint(word string) string {
	code := ""
	switch word {
	case "repaired", "resolved", "pass", "done", "ok":
		code = "32"
	case "handed-off", "unknown", "escalated", "paused", "capped", "warning":
		code = "33"
	case "unrepaired", "rejected", "fenced", "fail", "failed", "problem":
		code = "31"
	}
	if !s.colour || code == "" {
		return word
	}
	return "\x1b[" + code + "m" + word + "\x1b[0m"
}

// oneLine keeps runs of spaces, which may be part of a path or a command.
func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(redact.Plain(text))
}

// join is strings.Join for any kind of name.
func join[S ~string](names []S, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(names), "[]"), " ", separator)
}

// Time is t in the user's zone.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Fields are labelled values, to be shown aligned.
type Fields [][]string

// Add appends one line for each value that is not empty. Only the first carries the label.
func (f *Fields) Add(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			*f, label = append(*f, []string{label, value}), ""
		}
	}
}

// Section prints a heading and, indented under it, rows.
func (s *Screen) Section(heading string, rows [][]string) {
	s.print(oneLine(heading) + "\n" + s.table("  ", rows))
}
