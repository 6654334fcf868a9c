package daemon

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

// A workflow does whatever is due, and is cheap when nothing is.
type workflow func(context.Context) error

// A stage says when once runs a duty. Watch runs them all alike.
type stage int

const (
	parallel  stage = iota // at the same time as the other parallel duties
	before                 // first, one after another; it must be quick
	after                  // last, one after another
	alongside              // repeatedly while a long parallel duty lasts, and once more at the end
	watchOnly              // never
)

// A duty is a workflow and when to run it. Its passes never overlap.
type duty struct {
	run   workflow
	stage stage
	dirs  []string      // a change to a file in one of them prompts a pass
	every time.Duration // the longest wait between passes; 0 means idleInterval
}

// Waking up is most of what an idle watcher costs.
const (
	idleInterval = 15 * time.Second
	chatInterval = 5 * time.Second // when a person may be waiting
)

// The pause after a pass that fails. It doubles while they do.
const (
	firstPause = 10 * time.Second
	maxPause   = 5 * time.Minute
)

// longRun is how long once must have run before watching folders is worth its cost.
const longRun = 250 * time.Millisecond

// runOnce runs each duty at its stage, and returns all their errors.
func runOnce(ctx context.Context, duties []duty) error {
	errs := make([]error, len(duties))
	runInOrder := func(stages ...stage) {
		for i, d := range duties {
			if slices.Contains(stages, d.stage) && ctx.Err() == nil {
				errs[i] = d.run(ctx)
			}
		}
	}
	runInOrder(before)

	var running, repeating sync.WaitGroup
	whileRunning, stopRepeating := context.WithCancel(ctx)
	for i, d := range duties {
		switch d.stage {
		case parallel:
			running.Go(func() { errs[i] = d.run(ctx) })
		case alongside:
			repeating.Go(func() {
				select {
				case <-whileRunning.Done():
				case <-time.After(longRun):
					for range d.wakeups(whileRunning) {
						if d.run(ctx) != nil { // an error that lasts is reported by the final pass
							sleep(whileRunning, firstPause)
						}
					}
				}
			})
		}
	}
	running.Wait()
	stopRepeating()
	repeating.Wait()

	runInOrder(after, alongside)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(errs...)
}

// repeatAll repeats each duty until ctx ends. An error is told once, however long it lasts.
func repeatAll(ctx context.Context, duties []duty, warn func(string)) {
	repeatNewest(ctx, slices.Values([][]duty{duties}), warn)
}

// repeatNewest repeats the duties of each list until the next list comes. A pass under
// way is never cut short: the duty at the same index of the new list waits for it.
func repeatNewest(ctx context.Context, lists iter.Seq[[]duty], warn func(string)) {
	var wg sync.WaitGroup
	stopped := map[int]chan struct{}{} // closed when the newest duty at an index has stopped
	stopList := func() {}
	for duties := range lists {
		stopList()
		current, stop := context.WithCancel(ctx)
		stopList = stop
		for i, d := range duties {
			previous, done := stopped[i], make(chan struct{})
			stopped[i] = done
			wg.Go(func() {
				defer close(done)
				if previous != nil {
					<-previous
				}
				d.repeat(ctx, current, warn)
			})
		}
	}
	wg.Wait()
	stopList()
}

// repeat runs d under ctx, and begins no pass once current has ended.
func (d duty) repeat(ctx, current context.Context, warn func(string)) {
	told, pause := "", firstPause
	for range d.wakeups(current) {
		if current.Err() != nil {
			return
		}
		err := d.run(ctx)
		if err == nil || ctx.Err() != nil {
			told, pause = "", firstPause
			continue
		}
		if key := troubleKey(err.Error()); key != told {
			told = key
			warn(err.Error())
		}
		// Changes do not end the pause, because a pass that fails may have moved a file itself.
		sleep(current, pause)
		pause = min(2*pause, maxPause)
	}
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (d duty) wakeups(ctx context.Context) <-chan struct{} {
	return queue.Watch(ctx, cmp.Or(d.every, idleInterval), d.dirs...)
}
