package repair

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

var errServiceStopped = errors.New(intake.StoppedByOperator)

const (
	servicePoll = time.Second
	// A restart passes through the stopped state, so one sighting is not enough.
	stoppedPolls = 3
)

// cancelOnServiceStop returns a context that ends with errServiceStopped if
// someone stops the Gateway's service. stop ends the watch.
func (a *attempt) cancelOnServiceStop(ctx context.Context) (guarded context.Context, stop func()) {
	guarded, cancel := context.WithCancelCause(ctx)
	cli := a.cli
	wasStopped, managed := cli.ServiceStopped(ctx)
	var wg sync.WaitGroup
	if managed {
		wg.Go(func() {
			for seen := 0; seen < stoppedPolls; {
				select {
				case <-guarded.Done():
					return
				case <-time.After(servicePoll):
				}
				switch stopped, known := cli.ServiceStopped(guarded); {
				case known && !stopped:
					seen, wasStopped = 0, false
				case !known || wasStopped || openclaw.InMaintenance(guarded):
					seen = 0
				default:
					seen++
				}
			}
			cancel(errServiceStopped)
		})
	}
	return guarded, func() { cancel(nil); wg.Wait() }
}
