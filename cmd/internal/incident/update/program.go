package update

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

const (
	// silenceLimit is how long a program may print nothing and record nothing. It is over two of the
	// updater's own limits on a step, so that a slow updater is never cut, and there is no limit on the whole.
	silenceLimit = 65 * time.Minute
	// servingLimit takes its place while the old Gateway serves, and waiting does no harm. On a busy
	// machine the updater can spend an hour copying its own package, and records nothing meanwhile.
	servingLimit = 6 * time.Hour
	maxOutput    = 16 << 10
)

var errSilent = errors.New("it made no progress for over an hour, and was stopped")

// runProgram runs a program under the keeper and the claim. The error quotes the end of its output.
func (j *job) runProgram(ctx context.Context, what string, argv []string) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	in := j.View.In
	var lastRecord time.Time
	var silence *time.Timer
	began := time.Now()
	silence = time.AfterFunc(silenceLimit, func() {
		state, _ := in.ReadState(running) // a ledger that cannot be read shows no progress
		if len(state.Runs) > 0 && state.Runs[0].Updated.After(lastRecord) && time.Since(state.Runs[0].Updated) < silenceLimit {
			lastRecord = state.Runs[0].Updated
			silence.Reset(silenceLimit)
		} else if time.Since(began) < servingLimit && in.Gateway().Ready(running) == nil {
			silence.Reset(silenceLimit)
		} else {
			stop(errSilent)
		}
	})
	defer silence.Stop()

	out := &output{redact: in.Redact, show: j.options.Output, onLine: func() { silence.Reset(silenceLimit) }}
	ended, err := keeper.Run(running, j.Lease, keeper.Spec{
		Path: argv[0], Args: argv[1:], Env: j.CLI.Env().With("NO_COLOR", "1"), Dir: j.CLI.Dir(),
		Stdout: out, Stderr: out, Grace: j.Home.Config.Repair.Grace.Duration(),
	})
	switch tail := out.tail(); {
	case err != nil:
		return fmt.Errorf("%s failed: %w", what, err)
	case running.Err() != nil:
		return fmt.Errorf("%s failed: %w", what, context.Cause(running))
	case ended.Status() != 0:
		return &programError{what: what, status: ended.Status(), output: tail}
	}
	return nil
}

// A programError is a program's own account of its failure, redacted.
type programError struct {
	what, output string
	status       int
}

func (e *programError) Error() string {
	return fmt.Sprintf("%s failed with exit status %d: %s", e.what, e.status, e.output)
}

// output shows a program's lines as they come, redacted, and keeps the last of them.
type output struct {
	redact func(string) string
	show   func(string)
	onLine func()

	mu      sync.Mutex
	partial []byte
	lines   []string // the last, not yet redacted
	size    int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, p...)
	for {
		line, rest, ok := bytes.Cut(o.partial, []byte("\n"))
		if !ok {
			break
		}
		o.add(string(line))
		o.partial = rest
	}
	if len(o.partial) > maxOutput {
		o.partial = nil // a line so long is no message
	}
	return len(p), nil
}

func (o *output) add(line string) {
	o.onLine()
	if o.show != nil {
		// A secret's label may be on the line before.
		context := ""
		if len(o.lines) > 0 {
			context = o.lines[len(o.lines)-1]
		}
		both := o.redact(context + "\n" + line)
		o.show(both[strings.LastIndexByte(both, '\n')+1:])
	}
	o.lines, o.size = append(o.lines, line), o.size+len(line)
	for o.size > maxOutput && len(o.lines) > 1 {
		o.size, o.lines = o.size-len(o.lines[0]), o.lines[1:]
	}
}

// tail leaves out npm's warnings, which would crowd its error out of a message.
func (o *output) tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := strings.Split(o.redact(strings.Join(append(o.lines, string(o.partial)), "\n")), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "npm warn ") })
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
