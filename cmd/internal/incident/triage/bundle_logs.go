package triage

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Limits on each log.
const (
	maxLogBytes = 1 << 20 // read from its end
	maxProblems = 200     // the newest lines that are searched for signs
)

type logSummary struct {
	File     string         `json:"file"`
	Error    string         `json:"error,omitempty"`
	Bytes    int64          `json:"bytes"`
	Lines    int            `json:"linesRead"`
	From     time.Time      `json:"from,omitzero"`
	To       time.Time      `json:"to,omitzero"`
	Levels   map[string]int `json:"levels,omitempty"`
	Problems []*problem     `json:"problems,omitempty"` // the latest first
}

// A problem stands for the lines of one level and subsystem that show the same signs.
type problem struct {
	Level     string    `json:"level"`
	Subsystem string    `json:"subsystem,omitempty"`
	Signs     []string  `json:"signs,omitempty"`
	Count     int       `json:"count"`
	First     time.Time `json:"first,omitzero"`
	Last      time.Time `json:"last,omitzero"`
}

var (
	quietLevels = []string{"silly", "trace", "debug", "info"}
	loudLevels  = []string{"warn", "error", "fatal"}
	// What follows the code's own names in a subsystem may be an account.
	subsystemName = lazyregexp.MustCompile(`^[a-z][a-z-]{0,31}(?:/[a-z][a-z-]{0,31}){0,2}\b`)
)

func logsPart(in *openclaw.Installation) part {
	var summaries []logSummary
	for _, path := range in.LogFiles() {
		text, size, err := osutil.ReadTail(path, maxLogBytes)
		s := summarize(text)
		if s.File, s.Bytes = path, size; err != nil {
			s.Error = in.Excerpt(err.Error(), maxReason)
		}
		summaries = append(summaries, s)
	}
	p := part{name: "logs.json", data: summaries}
	if summaries == nil {
		p.err = errors.New("no log was found")
	}
	return p
}

func summarize(text []byte) logSummary {
	s := logSummary{Levels: map[string]int{}}
	var loud []openclaw.LogLine
	for raw := range bytes.Lines(text) {
		if len(bytes.TrimSpace(raw)) == 0 {
			continue
		}
		line := openclaw.ParseLogLine(raw)
		if !slices.Contains(quietLevels, line.Level) {
			if !slices.Contains(loudLevels, line.Level) {
				line.Level = "unknown"
			}
			loud = append(loud, line)
		}
		s.Lines++
		s.Levels[line.Level]++
		s.From, s.To = cmp.Or(s.From, line.Time), cmp.Or(line.Time, s.To)
	}
	for _, line := range slices.Backward(loud[max(0, len(loud)-maxProblems):]) {
		p := &problem{
			Level: line.Level, Subsystem: subsystemName.FindString(line.Subsystem),
			Signs: harmless.Signs(line.Message), Last: line.Time,
		}
		if i := slices.IndexFunc(s.Problems, p.same); i >= 0 {
			p = s.Problems[i]
		} else {
			s.Problems = append(s.Problems, p)
		}
		p.Count++
		p.First = line.Time
	}
	return s
}

func (p *problem) same(other *problem) bool {
	return p.Level == other.Level && p.Subsystem == other.Subsystem && slices.Equal(p.Signs, other.Signs)
}
