// Package buttons collects the presses of Telegram buttons, and acts on them.
//
// No offset is stored. Telegram repeats a press until a later poll confirms
// it, and acting on one twice is refused by the task or the incident itself.
package buttons

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	format   = 1
	longPoll = 25 * time.Second
	// shortRun bounds how long a flood of presses can hold up once.
	shortRun = 10 * time.Second
)

// A Collector polls the bot that clawtriage has to itself.
type Collector struct {
	home  *home.Home
	in    *openclaw.Installation
	tell  event.Tell // waits for flush, which follows the locks
	flush func()

	mu        sync.Mutex
	notBefore time.Time // as Telegram asked
}

// Enabled reports whether the config gives a bot token, without which there are no buttons.
func Enabled(h *home.Home) bool {
	c := h.Config.Notify.Telegram
	return c != nil && c.Token.Given()
}

// New does no I/O.
func New(h *home.Home, in *openclaw.Installation, tell event.Tell) *Collector {
	tell, flush := tell.Deferred()
	return &Collector{home: h, in: in, tell: tell, flush: flush}
}

// Run acts on the presses that are waiting.
func (c *Collector) Run(ctx context.Context) error { return c.collect(ctx, 0) }

// Listen acts on each press as it comes, until none has come for a while.
func (c *Collector) Listen(ctx context.Context) error { return c.collect(ctx, longPoll) }

// collect polls, unless another process does. It ends when no press is left.
func (c *Collector) collect(ctx context.Context, wait time.Duration) error {
	defer c.flush()
	c.mu.Lock()
	defer c.mu.Unlock()
	bot, own := notify.OwnBot(c.home, c.in.Reload())
	if !own || time.Now().Before(c.notBefore) {
		return nil
	}
	lock, err := osutil.TryLock(filepath.Join(bot.Dir(c.home), "poll.lock"))
	if err != nil {
		return fmt.Errorf("collect presses: %w", err)
	}
	if lock == nil {
		return nil
	}
	defer lock.Unlock()
	return c.poll(ctx, bot, wait)
}

func (c *Collector) poll(ctx context.Context, bot notify.Bot, wait time.Duration) error {
	// A press that was taken is answered and confirmed, even if it ends the task that we attend.
	finish, began, offset := context.WithoutCancel(ctx), time.Now(), int64(0)
	defer func() {
		if offset != 0 {
			_, _ = bot.Updates(finish, offset, 0) // or else it is repeated, harmlessly
		}
	}()
	for wait > 0 || time.Since(began) < shortRun {
		updates, fault := bot.Updates(ctx, offset, wait)
		if err := c.report(bot.Dir(c.home), fault); err != nil || fault != nil {
			return err
		}
		offset = 0 // after a quiet week, Telegram's ids start anywhere
		for _, u := range updates {
			offset = u.ID + 1
			if u.Press != nil {
				if err := c.handle(finish, bot, *u.Press); err != nil {
					return fmt.Errorf("answer a press: %w", err)
				}
			}
		}
		if len(updates) == 0 {
			break // after a long poll, the next pass is already due
		}
		// OpenClaw may be given the bot at any time.
		if now, own := notify.OwnBot(c.home, c.in.Reload()); !own || now.Dir(c.home) != bot.Dir(c.home) {
			offset = 0
			break
		}
	}
	return nil
}

// report warns of a lasting refusal once, whichever process meets it. An outage passes in silence.
func (c *Collector) report(dir string, fault error) error {
	permanent, wait := notify.Refusal(fault)
	c.notBefore = time.Now().Add(wait)
	if fault != nil && !permanent {
		return nil
	}
	var told, text string
	if fault != nil {
		text = c.in.Excerpt(fault.Error(), maxAnswer)
	}
	file, err := home.LoadOrRebuild(filepath.Join(dir, "refusal.json"), format, &told, c.tell.Warn)
	if err != nil || (text == told && !file.Damaged()) {
		return err
	}
	if text != "" {
		c.tell.Warn("Telegram's buttons do not work: " + text +
			"; notify.telegram.token must be valid, and its bot must have no webhook and no other listener")
	}
	return file.Save(text)
}
