// Package daemon runs the jobs of once and watch side by side, so that a slow or
// failing one never holds up another.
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

// A Stage says when Once runs a duty. Watch runs them all alike.
type Stage int

// The stages.
const (
	Main      Stage = iota // at the same time as the other Main duties
	Before                 // first, one after another; it must be quick
	After                  // last, one after another
	Alongside              // repeatedly while a long Main duty lasts, and then as After
	WatchOnly              // never
)

// A Duty is one recurring job.
type Duty struct {
	// Run does whatever is due, and is cheap when nothing is. Calls never overlap.
	Run   func(context.Context) error
	Stage Stage
	// Run is repeated when a file in one of Dirs changes, and at least Every so often (default [Idle]).
	Dirs  []string
	Every time.Duration
}

// The usual intervals. Waking up is most of what an idle watcher costs.
const (
	Idle = 15 * time.Second
	Chat = 5 * time.Second // when a person may be waiting
)

// longRun is when a run stops being idle, and watching folders is worth its cost.
const longRun = 250 * time.Millisecond

// Once runs each duty and returns all their errors.
func Once(ctx context.Context, duties []Duty) error {
	errs := make([]error, len(duties))
	inTurn := func(wanted func(Stage) bool) {
		for i, d := range duties {
			if wanted(d.Stage) && ctx.Err() == nil {
				errs[i] = d.Run(ctx)
			}
		}
	}
	inTurn(func(s Stage) bool { return s == Before })

	var main, alongside sync.WaitGroup
	lasting, ended := context.WithCancel(ctx)
	for i, d := range duties {
		switch d.Stage {
		case Main:
			main.Go(func() { errs[i] = d.Run(ctx) })
		case Alongside:
			alongside.Go(func() {
				select {
				case <-lasting.Done():
				case <-time.After(longRun):
					for range d.hints(lasting) {
						_ = d.Run(ctx) // a fault that lasts is reported by the final run
					}
				}
			})
		}
	}
	main.Wait()
	ended()
	alongside.Wait()

	inTurn(func(s Stage) bool { return s == After || s == Alongside })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(errs...)
}

// Watch repeats each duty until ctx ends. A fault is told once, however long it lasts.
func Watch(ctx context.Context, duties []Duty, warn func(string)) {
	Relay(ctx, slices.Values([][]Duty{duties}), warn)
}

// Relay watches each list of duties until the next one comes. A pass under way is
// never cut short: the duty that takes its place in the list waits for it.
func Relay(ctx context.Context, shifts iter.Seq[[]Duty], warn func(string)) {
	var wg sync.WaitGroup
	vacated := map[int]chan struct{}{} // by the last duty in each place
	relieve := func() {}
	for duties := range shifts {
		relieve()
		shift, end := context.WithCancel(ctx)
		relieve = end
		for i, d := range duties {
			before, done := vacated[i], make(chan struct{})
			vacated[i] = done
			wg.Go(func() {
				defer close(done)
				if before != nil {
					<-before
				}
				d.repeat(ctx, shift, warn)
			})
		}
	}
	wg.Wait()
	relieve()
}

// repeat runs d under ctx, and begins no pass once shift has ended.
func (d Duty) repeat(ctx, shift context.Context, warn func(string)) {
	last := ""
	for range d.hints(shift) {
		if shift.Err() != nil {
			return
		}
		fault := ""
		if err := d.Run(ctx); err != nil && ctx.Err() == nil {
			fault = err.Error()
		}
		if fault != "" && fault != last {
			warn(fault)
		}
		// A run that fails may have moved a file, and so hint at once for the next.
		if last = fault; fault != "" {
			select {
			case <-shift.Done():
			case <-time.After(min(cmp.Or(d.Every, Idle), time.Second)):
			}
		}
	}
}

func (d Duty) hints(ctx context.Context) <-chan struct{} {
	return queue.Watch(ctx, cmp.Or(d.Every, Idle), d.Dirs...)
}
