package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A line is one line of free text, apart from what a terminal, a log or Markdown put round it.
type line struct {
	text     string
	clock    time.Duration // the time of day, if stamped
	stamped  bool
	quiet    bool // its level is below error
	indented bool
	boxed    bool // it is in one of the CLI's notes or tables
}

var (
	// A time stamp, and after it the journal's host and process.
	stampPattern = lazyregexp.MustCompile(`^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\S{2,9} [ \d]?\d )?(\d\d:\d\d:\d\d)(?:[.,]\d+)?` +
		`(?:Z|[+-]\d\d:?\d\d)?\]?(?: \S+ [\w.@()-]+\[\d+\]:)?(?: |$)`)
	levelPattern = lazyregexp.MustCompile(`^\[?(?i:(trace|debug|info|warn|warning)|error|fatal)\]? +`)
	// The number of a line in npm's log, or the name of a container or build step.
	counterPattern = lazyregexp.MustCompile(`^(?:\d+ (error|warn|verbose|silly|info|http|timing|notice) |[\w.-]+-\d+ +\| |#\d+ \d+\.\d+ )`)
)

func parseLine(raw string) line {
	var l line
	text := strings.TrimRight(raw, " \t\r")
	for strings.HasPrefix(text, ">") {
		text = strings.TrimPrefix(text[1:], " ")
	}
	if m := counterPattern.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		text = strings.TrimSpace(text)[len(m[0]):]
		if m[1] != "" {
			text, l.quiet = "npm "+m[1]+" "+text, m[1] != "error"
		}
	}
	for { // the journal's stamp may be followed by OpenClaw's
		m := stampPattern.FindStringSubmatch(strings.TrimSpace(text))
		if m == nil {
			break
		}
		if t, err := time.Parse(time.TimeOnly, m[1]); err == nil && !l.stamped {
			l.stamped, l.clock = true, t.Sub(t.Truncate(24*time.Hour))
		}
		text = strings.TrimSpace(text)[len(m[0]):]
	}
	if m := levelPattern.FindStringSubmatch(text); m != nil && l.stamped {
		text, l.quiet = text[len(m[0]):], m[1] != ""
	}
	l.indented = strings.HasPrefix(text, "  ") || strings.HasPrefix(text, "\t")
	text = strings.TrimSpace(text)
	l.boxed = strings.Count(text, "│") >= 2 || (len(text) > 1 && text[0] == '|' && text[len(text)-1] == '|')
	l.text = strings.Trim(text, " \t│|┌└├─╮╯◇◆■▲●░")
	if strings.HasPrefix(l.text, "```") {
		l.text = ""
	}
	return l
}

// continuations begin the lines that belong to the line before them.
var continuations = []string{
	"at ", "- ", "× ", "^", "}", "File:", "Problem:", "Require stack", "Caused by", "[cause]", "code:", "throw ",
}

// continues reports whether l is part of the message that first began.
func (l line) continues(first line) bool {
	switch {
	case l.boxed || first.boxed:
		return l.boxed && first.boxed && !strings.HasPrefix(l.text, "- ") && !strings.Contains(l.text, "│")
	case strings.HasPrefix(l.text, "Error:"):
		return strings.HasSuffix(first.text, ":")
	case l.indented && !first.indented:
		return true
	}
	begins := func(start string) bool { return strings.HasPrefix(l.text, start) }
	bothBegin := func(start string) bool { return begins(start) && strings.HasPrefix(first.text, start) }
	return slices.ContainsFunc([]string{"npm err", "npm ERR", "gyp ", "[openclaw]"}, bothBegin) ||
		slices.ContainsFunc(continuations, begins)
}
