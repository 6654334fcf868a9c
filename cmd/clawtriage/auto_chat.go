package main

import (
	"context"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/buttons"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// withChat reports a task and collects presses while work lasts, and then sends what is left.
func (a *app) withChat(ctx context.Context, r *runner.Runner, id task.ID, work func()) {
	var listener sync.WaitGroup
	listening, stop := context.WithCancel(ctx)
	listener.Go(func() { daemon.Watch(listening, buttons.Duties(r.Home, r.In, a.screen.Aside), a.screen.Warn) })
	main := daemon.Duty{Run: func(context.Context) error {
		work()
		stop()
		listener.Wait()
		return nil
	}}
	if err := daemon.Once(ctx, append(alert.Duties(r.Home, r.In, id, a.screen.Aside), main)); err != nil && ctx.Err() == nil {
		a.screen.Warn(err.Error())
	}
}
