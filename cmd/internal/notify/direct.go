package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	// unmarkedWindow covers two scheduled runs.
	unmarkedWindow = 10 * time.Minute
	// directRest is how long a notifier that failed is left alone, since each try may hang until its limit.
	directRest = time.Minute
)

// A Direct sends past the outbox, for when the stores may not work. It is safe for concurrent use.
type Direct struct {
	access
	mu       sync.Mutex
	unmarked map[string]time.Time // when each message was tried for which no mark could be kept
	failed   sync.Map             // when each notifier, by Name, last failed
}

// NewDirect does no I/O.
func NewDirect(h *home.Home, in *openclaw.Installation) *Direct {
	return &Direct{access: access{h, in}, unmarked: map[string]time.Time{}}
}

// Send gives e, without buttons, to each notifier that has not had it within the span
// of again. Nothing waits: what a notifier does not take, a later call offers anew.
func (d *Direct) Send(ctx context.Context, e Event, again time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a, marks := access{d.home, d.in.Reload()}, d.home.Marks(d.in)
	e.Text, e.Telegram = redact.Clip(a.in.Redact(e.Text), maxText), Extras{}
	var wg sync.WaitGroup
	for _, name := range Names(d.home) {
		id := messageID(e.ID, name)
		if d.resting(name) || marks.Within(id, again) {
			continue
		}
		// A mark that has long run out shows whether one can be kept, and a kill then loses nothing.
		if !marks.Set(id, time.Now().Add(-2*again)) {
			if time.Since(d.unmarked[id]) < again || !dueUnmarked(e, again, time.Now()) {
				continue
			}
			d.unmarked[id] = time.Now()
		}
		wg.Go(func() {
			_, err := a.send(ctx, name, Message{ID: id, Event: e})
			if permanent, _ := Refusal(err); err == nil || permanent {
				marks.Set(id, time.Now())
			} else {
				d.failed.Store(name, time.Now())
			}
		})
	}
	wg.Wait()
}

func (d *Direct) resting(name Name) bool {
	failed, ok := d.failed.Load(name)
	return ok && time.Since(failed.(time.Time)) < directRest
}

// dueUnmarked lets the clock limit the copies when nothing can be remembered. An event is sent while it
// is new or, if it has no subject and so is always new, at the start of each span.
func dueUnmarked(e Event, again time.Duration, now time.Time) bool {
	if e.Subject == "" {
		e.Time = now.Truncate(again)
	}
	return now.Sub(e.Time).Abs() < unmarkedWindow
}

// Unusable names each notifier whose program or credentials are missing. It uses no network and writes nothing.
func Unusable(h *home.Home, in *openclaw.Installation) error {
	var errs []error
	for _, name := range Names(h) {
		if _, err := prepare[name](access{h, in}); err != nil {
			errs = append(errs, fmt.Errorf("no alert can reach you through notify.%s: %s. Mend it in %s",
				name, in.Excerpt(err.Error(), maxReason), h.Path("config.json5")))
		}
	}
	return errors.Join(errs...)
}

// Posted reports whether the outbox has an event for every notifier.
func (o *Outbox) Posted(e Event) bool {
	return !slices.ContainsFunc(Names(o.home), func(name Name) bool {
		_, err := o.Get(messageID(e.ID, name))
		return err != nil
	})
}
