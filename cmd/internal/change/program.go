package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

const (
	// silenceLimit is how long a program may print nothing and record nothing. It is over two of the
	// updater's own limits on a step, so that a slow updater is never cut, and there is no limit on the whole.
	silenceLimit = 65 * time.Minute
	// servingLimit takes its place while the old Gateway serves, and waiting does no harm. On a busy
	// machine the updater can spend an hour copying its own package, and records nothing meanwhile.
	servingLimit = 6 * time.Hour
)

var errSilent = errors.New("it made no progress for over an hour, and was stopped")

// RunProgram runs a program under the keeper and the claim, in cli's environment. The error quotes the end of its output.
func (s *Site) RunProgram(ctx context.Context, cli openclaw.CLI, what string, argv []string) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	in := cli.In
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

	out := &output{redact: s.CLI.In.Redact, show: s.Output, onLine: func() { silence.Reset(silenceLimit) }}
	ended, err := keeper.Run(running, s.Lease, keeper.Spec{
		Path: argv[0], Args: argv[1:], Env: cli.Env().With("NO_COLOR", "1"), Dir: cli.Dir(),
		Stdout: out, Stderr: out, Grace: s.Home.Config.Repair.Grace.Duration(),
	})
	switch tail := out.tail(); {
	case err != nil:
		return fmt.Errorf("%s failed: %w", what, err)
	case running.Err() != nil:
		return fmt.Errorf("%s failed: %w", what, context.Cause(running))
	case ended.Status() != 0:
		return fmt.Errorf("%s failed with exit status %d: %s", what, ended.Status(), tail)
	}
	return nil
}
