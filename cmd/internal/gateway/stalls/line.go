package stalls

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// An entry is a line of the watchdog: a warning, or one that says it aborted a run.
type entry struct {
	Time    time.Time      `json:"time"`
	Guessed bool           `json:"guessed,omitempty"` // the line gave only part of the date
	Key     string         `json:"key"`
	ID      string         `json:"id"`
	Idle    *time.Duration `json:"idle,omitempty"` // since the last progress
	Text    string         `json:"text"`           // the label and the fields that are evidence
	aborted bool
}

func (e entry) conversation() string { return cmp.Or(e.Key, e.ID) }

// maxField bounds each value that is kept, and a line's evidence. What is
// longer is dropped whole, since half a secret could not be redacted.
const maxField = 512

var (
	errOther      = errors.New("neither a warning nor an abort")
	errUnreadable = errors.New("a watchdog line that is cut short, reformatted or without a time")
)

const (
	clock = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
	stamp = `\d{4}-\d\d-\d\d[T ]` + clock + `(?:Z|[+-]\d\d:?\d\d)?`
)

// prefix is all that may precede a record: a Compose service, the journal's or
// Docker's time, the journal's host and unit, and the console's own time.
// Anything looser would let another subsystem's line quote the watchdog.
var prefix = lazyregexp.MustCompile(`^\s*(?:[\w.-]+ +\| )?` +
	`(?:(` + stamp + `|\pL{3} [ \d]\d ` + clock + `) (?:[\w.-]+ [\w.@-]+(?:\[\d+\])?: )?)?` +
	`(?:(` + stamp + `|` + clock + `(?:Z|[+-]\d\d:\d\d)?) )?`)

// misshapen starts a line of a log that was turned into a JSON array or indented.
var misshapen = lazyregexp.MustCompile(`^\s*(?:\[\s*\{|"\w+": )`)

// parse reads a line that was written no later than now.
func parse(line []byte, now time.Time) (entry, error) {
	if !bytes.Contains(line, []byte(" session:")) && !bytes.Contains(line, []byte(" session recovery")) {
		return entry{}, errOther
	}
	text := string(line)
	if misshapen.Match(line[:min(len(line), 64)]) || bytes.ContainsRune(bytes.TrimSpace(line), '\r') {
		return entry{}, errUnreadable
	}
	var outer, inner string
	if text[0] != '{' {
		text = redact.Plain(text)
		m := prefix.FindStringSubmatch(text)
		text, outer, inner = text[len(m[0]):], m[1], m[2]
	}
	message, ok := strings.CutPrefix(text, "[diagnostic] ")
	if !ok {
		var err error
		if message, inner, err = parseRecord(text); err != nil {
			return entry{}, err
		}
	}
	e, err := parseMessage(strings.TrimSpace(message))
	if err != nil {
		return e, err
	}
	if len(inner) < len(time.DateTime) { // a clock alone says less than the journal
		inner = cmp.Or(outer, inner)
	}
	if e.Time, e.Guessed = parseTime(inner, now); e.Time.IsZero() {
		return e, errUnreadable
	}
	return e, nil
}

// parseRecord reads a JSON line of the log file or of the console.
func parseRecord(text string) (message, when string, err error) {
	if !strings.HasPrefix(text, "{") {
		return "", "", errOther
	}
	var r struct {
		Time, Message, Subsystem string
		Meta                     struct{ Name, Date string } `json:"_meta"`
		// Older files have only the logger's arguments. Any may be an object instead.
		Logger string `json:"0"`
		First  string `json:"1"`
		Second string `json:"2"`
	}
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &r)); broken {
		return "", "", errUnreadable
	}
	if name := cmp.Or(r.Meta.Name, r.Logger); name != "" {
		var logger struct{ Subsystem string }
		_ = json.Unmarshal([]byte(name), &logger) // the root logger has a plain name
		r.Subsystem = cmp.Or(logger.Subsystem, name)
	}
	if r.Subsystem != "" && r.Subsystem != "diagnostic" {
		return "", "", errOther
	}
	return cmp.Or(r.Message, r.First, r.Second), cmp.Or(r.Time, r.Meta.Date), nil
}

func parseMessage(message string) (e entry, err error) {
	label, rest, _ := strings.Cut(message, ": ")
	f := parseFields(rest)
	e.aborted = label == "stuck session recovery" && f["aborted"] == "true" ||
		label == "stuck session recovery outcome" && f["status"] == "aborted"
	if !e.aborted && !slices.Contains([]string{"long-running session", "stalled session", "stuck session"}, label) {
		return e, errOther
	}
	// Clones, so that an entry does not keep its whole line alive.
	known := func(name string) string {
		if f[name] == "unknown" {
			return ""
		}
		return strings.Clone(f[name])
	}
	e.Key, e.ID = known("sessionKey"), known("sessionId")
	if idle, err := time.ParseDuration(f["lastProgressAge"]); err == nil && idle >= 0 {
		e.Idle = &idle
	}
	text := append(make([]byte, 0, maxField), label+":"...)
	for _, name := range []string{
		"status", "action", "aborted", "forceCleared", "reason", "age", "queueDepth", "activeWorkKind",
		"lastProgress", "lastProgressAge", "activeTool", "repeatedRequestNoProgressAge", "terminalProgressStale",
	} {
		if value := f[name]; value != "" && len(text)+len(name)+len(value)+2 <= maxField {
			text = append(text, " "+name+"="+value...)
		}
	}
	e.Text = string(text)
	return e, nil
}

// parseFields reads name=value pairs. It passes over free text, which is quoted
// or, for an error, runs to the end of the line. A name's first value stands.
func parseFields(text string) map[string]string {
	fields := make(map[string]string, 16)
	for text != "" {
		end, quoted := 0, false
		for ; end < len(text) && (quoted || text[end] != ' '); end++ {
			if text[end] == '"' {
				quoted = !quoted
			} else if quoted && text[end] == '\\' {
				end++
			}
		}
		name, value, _ := strings.Cut(text[:min(end, len(text))], "=")
		if name == "error" || name == "err" {
			break
		}
		if fields[name] == "" && len(value) <= maxField && !strings.Contains(value, `"`) {
			fields[name] = value
		}
		text = text[min(end+1, len(text)):]
	}
	return fields
}

// parseTime takes a time without a zone as local. It completes one without a
// year or a date to the latest that is not after now, and reports that guess.
func parseTime(text string, now time.Time) (t time.Time, guessed bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t.UTC(), false
		}
	}
	now = now.Add(time.Minute) // a log may still be growing
	if t, err := time.ParseInLocation(time.Stamp, text, time.Local); err == nil {
		t = time.Date(now.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local)
		if t.After(now) {
			t = t.AddDate(-1, 0, 0)
		}
		return t.UTC(), true
	}
	for _, layout := range []string{time.TimeOnly, "15:04:05Z07:00"} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			year, month, day := now.In(t.Location()).Date()
			t = time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), t.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
