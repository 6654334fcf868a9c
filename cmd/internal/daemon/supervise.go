package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
)

const (
	beatInterval = time.Minute
	// firstPassWait is how long the first heartbeat waits for a duty's first pass. A task can keep one busy for hours.
	firstPassWait = 30 * time.Second
)

// supervise has the duties alert while they fail, and adds one that sends the heartbeat while none does.
func (t *teller) supervise(duties []duty) (supervised []duty) {
	var mu sync.Mutex
	ended, failing := map[int]bool{}, map[int]bool{} // sets of indexes; failing is by the latest pass
	note := func(i int, err error) {
		mu.Lock()
		defer mu.Unlock()
		ended[i] = true
		if err != nil {
			failing[i] = true
			return
		}
		if failing[i] && len(failing) == 1 {
			t.forgetTold()
		}
		delete(failing, i)
	}
	for i, d := range duties {
		d.run = func(ctx context.Context) error {
			err := duties[i].run(ctx)
			if ctx.Err() != nil {
				return err
			}
			note(i, err)
			if err != nil {
				t.alert(ctx, err)
			}
			return err
		}
		supervised = append(supervised, d)
	}
	if !t.Home.Config.Heartbeat.URL.Given() {
		return supervised
	}
	began, lastBeat := time.Now(), time.Time{}
	return append(supervised, duty{stage: watchOnly, every: time.Second, run: func(ctx context.Context) error {
		mu.Lock()
		healthy := len(failing) == 0 && (len(ended) == len(duties) || time.Since(began) >= firstPassWait)
		mu.Unlock()
		if !healthy || time.Since(lastBeat) < beatInterval {
			return nil
		}
		lastBeat = time.Now()
		return liveness.Beat(ctx, t.Home, t.In, t.Tell)
	}})
}
