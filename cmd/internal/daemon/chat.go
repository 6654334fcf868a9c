package daemon

import (
	"context"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// WithChat calls work, which runs one task in the foreground. Meanwhile it reports that
// task to chat and collects button presses, and afterwards it sends what is left.
func WithChat(ctx context.Context, r *runner.Runner, id task.ID, tell event.Tell, work func()) {
	var listener sync.WaitGroup
	listening, stop := context.WithCancel(ctx)
	defer stop()
	listener.Go(func() { repeatAll(listening, buttonDuties(r.Home, r.In, tell), tell.Warn) })
	foreground := duty{run: func(context.Context) error {
		work()
		stop()
		listener.Wait()
		return nil
	}}
	alerts := alert.New(r.Home, r.In, id, tell)
	if err := runOnce(ctx, []duty{alertDuty(r.Home, r.In, alerts), foreground}); err != nil && ctx.Err() == nil {
		tell.Warn(err.Error())
	}
}
