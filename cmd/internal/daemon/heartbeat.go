package daemon

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	beatInterval = time.Minute
	// firstPassWait is how long the first heartbeat waits for a duty's first pass. A task can keep one busy for hours.
	firstPassWait = 30 * time.Second
)

// withHeartbeat adds a duty that sends the heartbeat while no duty's latest pass has failed.
func withHeartbeat(h *home.Home, in *openclaw.Installation, tell event.Tell, duties []duty) []duty {
	if !h.Config.Heartbeat.URL.Given() {
		return duties
	}
	duties = slices.Clone(duties)
	passes := make([]struct{ ended, failed atomic.Bool }, len(duties))
	for i, d := range duties {
		duties[i].run = func(ctx context.Context) error {
			err := d.run(ctx)
			passes[i].failed.Store(err != nil)
			passes[i].ended.Store(true)
			return err
		}
	}
	began := time.Now()
	healthy := func() bool {
		for i := range passes {
			awaited := !passes[i].ended.Load() && time.Since(began) < firstPassWait
			if awaited || passes[i].failed.Load() {
				return false
			}
		}
		return true
	}
	var last time.Time
	return append(duties, duty{stage: watchOnly, every: time.Second, run: func(ctx context.Context) error {
		if !healthy() || time.Since(last) < beatInterval {
			return nil
		}
		last = time.Now()
		return liveness.Beat(ctx, h, in, tell)
	}})
}
