package main

import (
	"context"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/auto"
	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/press"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// withChat reports a task and collects presses while work lasts, and then sends what is left.
func (a *app) withChat(ctx context.Context, r *auto.Runner, id task.ID, work func()) {
	var listener sync.WaitGroup
	listening, stop := context.WithCancel(ctx)
	listener.Go(func() { duty.Watch(listening, press.Duties(r.Home, r.In, a.screen.Aside), a.screen.Warn) })
	main := duty.Duty{Run: func(context.Context) error {
		work()
		stop()
		listener.Wait()
		return nil
	}}
	if err := duty.Once(ctx, append(alert.Duties(r.Home, r.In, id, a.screen.Aside), main)); err != nil && ctx.Err() == nil {
		a.screen.Warn(err.Error())
	}
}
