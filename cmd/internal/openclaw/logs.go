package openclaw

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// LogFiles lists the logs that exist: OpenClaw's own, oldest first, then the restart log.
func (in *Installation) LogFiles() []string {
	var paths []string
	if file := in.Config().known.Logging.File; file != "" {
		paths = []string{osutil.Absolute(file, in.Home)}
	} else {
		for _, dir := range tempDirs() {
			dated := osutil.Glob(dir, "openclaw"+suffix(logName(in.Profile))+"-????-??-??.log")
			// A day's log lives for 24 hours, so only the last two are current.
			paths = append(paths, dated[max(0, len(dated)-2):]...)
		}
	}
	paths = append(paths, filepath.Join(in.StateDir, "logs", "gateway-restart.log"))
	return slices.DeleteFunc(paths, func(path string) bool { return !osutil.Exists(path) })
}

// logName is a profile as OpenClaw spells it in a log's name.
func logName(profile string) string {
	var name strings.Builder
	for _, r := range profile {
		switch {
		case r == '-':
			name.WriteString("--")
		case r == '_':
			name.WriteString("-0")
		case unicode.IsUpper(r):
			name.WriteString("-1" + string(unicode.ToLower(r)))
		default:
			name.WriteRune(r)
		}
	}
	return name.String()
}

// StabilityFiles lists the Gateway's stability records, oldest first.
func (in *Installation) StabilityFiles() []string {
	return osutil.Glob(in.StateDir, "logs/stability/openclaw-stability-*.json")
}

// A LogLine is one line of a log. Any of its text may quote a chat or a secret.
type LogLine struct {
	Time                      time.Time
	Level, Subsystem, Message string
}

// ParseLogLine reads a line. One that is not JSON has only a message.
func ParseLogLine(text []byte) LogLine {
	var record struct {
		Time, Message string
		Meta          struct{ LogLevelName, Name string } `json:"_meta"`
	}
	if json.Unmarshal(text, &record) != nil {
		return LogLine{Message: string(text)}
	}
	var logger struct{ Subsystem, Module string }
	_ = json.Unmarshal([]byte(record.Meta.Name), &logger) // the root logger has a plain name
	when, _ := time.Parse(time.RFC3339, record.Time)
	return LogLine{
		Time: when.UTC(), Level: strings.ToLower(record.Meta.LogLevelName),
		Subsystem: cmp.Or(logger.Subsystem, logger.Module), Message: record.Message,
	}
}
