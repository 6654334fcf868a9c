package openclaw

import (
	"bytes"
	"context"
	"os"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxLogTail     = 256 << 10
	maxCrashLines  = 400 // kept of a crash record
	maxOutputLines = 40  // kept of a run's last words
	maxErrorLines  = 5   // kept of OpenClaw's own log
)

// An Account is what one source says of the Gateway's last start. Its text is redacted.
type Account struct{ Source, Text string }

// LastStart collects what was written since a time on why the Gateway did not start or stay up.
// The sources that say least besides come first.
func (c CLI) LastStart(ctx context.Context, last *statedb.Boot, since time.Time) (accounts []Account) {
	in := c.In
	add := func(source, text string, lines int) {
		all := strings.Split(strings.TrimSpace(in.Redact(text)), "\n")
		text = strings.Join(all[max(0, len(all)-lines):], "\n")
		if text != "" {
			accounts = append(accounts, Account{source, text})
		}
	}
	// What an earlier start wrote may have been mended since. One that died young may be the same crash again.
	if last != nil && last.Started.After(since) && (last.Fault != "" || last.StoppedCleanly()) {
		since = last.Started
		add("its last start", last.Fault, maxOutputLines)
	}
	add("its crash record", in.LastCrash(since), maxCrashLines)
	if s := in.presentOrLostService(); s != nil {
		if path := s.StderrFile(); path != "" {
			add("its error output", string(tailSince(path, since)), maxOutputLines)
		} else {
			add("the journal", s.LastFailure(ctx, c.query, since), maxOutputLines)
		}
	}
	// The errors of a Gateway that served for long are mostly of its chats and tools.
	if servedLong := last != nil && last.Outcome == "" && last.Started.Before(since); !servedLong {
		add("its log", in.loggedErrors(since), maxErrorLines)
	}
	return accounts
}

// loggedErrors are the Gateway's own errors in OpenClaw's log, which every openclaw command writes to.
func (in *Installation) loggedErrors(since time.Time) string {
	var errs []string
	for _, path := range in.LogFiles() {
		for text := range bytes.Lines(tailSince(path, since)) {
			line := ParseLogLine(text)
			isError := line.Level == "error" || line.Level == "fatal"
			ofGateway := line.Subsystem == "gateway" || strings.HasPrefix(line.Message, "Gateway ")
			if isError && ofGateway && !line.Time.Before(since) {
				errs = append(errs, strings.ReplaceAll(line.Message, "\n", " "))
			}
		}
	}
	return strings.Join(errs, "\n")
}

// tailSince is the end of a file that was written since a time. One that cannot be read says nothing.
func tailSince(path string, since time.Time) []byte {
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(since) {
		return nil
	}
	text, _, _ := osutil.ReadTail(path, maxLogTail)
	return text
}
