package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Level is the least verbosity at which a line is shown.
type Level int

// The levels.
const (
	Lifecycle Level = iota
	PerTurn
	PerTool
	Excerpts // of output and reasoning
)

// A Line is one redacted line of a task's log.
type Line struct {
	Time  time.Time `json:"time"`
	Level Level     `json:"level"`
	Text  string    `json:"text"`
}

// A storedLine is a Line in the log.
type storedLine struct {
	Version int `json:"version"`
	Line
}

// maxDetail is the size of log beyond which only turns and changes of state are added.
const maxDetail = 4 << 20

// Log appends a line. The log is only commentary, so a failed write stops nothing.
func (s *Store) Log(id ID, line Line) {
	line.Time = time.Now().UTC()
	if s.Echo != nil {
		s.Echo(id, line)
	}
	f, err := os.OpenFile(s.Path(id, "log.jsonl"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && (info.Size() < maxDetail || line.Level <= PerTurn) {
		_ = json.NewEncoder(f).Encode(storedLine{formatVersion, line})
	}
}

// Lines returns the log, oldest first, without any line that a crash cut short.
func (s *Store) Lines(id ID) ([]Line, error) { return s.lastLines(id, math.MaxInt64) }

// Tail is Lines for the last 64 KiB of the log.
func (s *Store) Tail(id ID) ([]Line, error) { return s.lastLines(id, 64<<10) }

func (s *Store) lastLines(id ID, size int64) ([]Line, error) {
	path := s.Path(id, "log.jsonl")
	data, _, err := osutil.ReadTail(path, size)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lines := []Line{}
	for text := range bytes.Lines(data) {
		var line storedLine
		if err := json.Unmarshal(text, &line); line.Version > formatVersion {
			return nil, fmt.Errorf("%s was written by a newer version (format %d): upgrade clawtriage", path, line.Version)
		} else if err == nil {
			lines = append(lines, line.Line)
		}
	}
	return lines, nil
}
