package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	firstPause = 2 * time.Second
	maxPause   = 5 * time.Minute
	maxWait    = 24 * time.Hour     // that a service may ask for
	maxAge     = 7 * 24 * time.Hour // after which a failed try is the last
)

// A Courier delivers the messages of one installation.
type Courier struct {
	outbox *Outbox
	in     *openclaw.Installation
	warn   func(string)
	routes []*route
	now    func() time.Time
}

// A route is a notifier and its backoff. That is not stored, so every new process tries at once.
type route struct {
	name  Name
	pause time.Duration
	next  time.Time

	gaveUp string // a warning that waits until its message is no longer held

	edited, editsResume time.Time
	// unrecorded holds the ids of the messages that were sent, and that the outbox still has as waiting.
	unrecorded []string
}

// NewCourier does no I/O. warn is told of each message that is given up, and must be safe for concurrent use.
func NewCourier(h *home.Home, in *openclaw.Installation, warn func(string)) *Courier {
	c := &Courier{outbox: Open(h), in: in, warn: warn, now: time.Now}
	for _, name := range notifiers(h, true) {
		c.routes = append(c.routes, &route{name: name})
	}
	return c
}

// Deliver sends what is due: to all notifiers side by side, and to each in
// order. Only a fault of the outbox itself is an error. Calls must not overlap.
func (c *Courier) Deliver(ctx context.Context) error {
	if ids, err := c.outbox.IDs(queue.Open, queue.Working); len(ids) == 0 {
		return err
	}
	open, err := c.outbox.List(queue.Open, queue.Working)
	err = errors.Join(err, c.outbox.recordMarked(open), c.abandon(open))
	errs := make([]error, len(c.routes))
	var wg sync.WaitGroup
	for i, r := range c.routes {
		wg.Go(func() { errs[i] = c.drain(ctx, r) })
	}
	wg.Wait()
	return errors.Join(append(errs, err)...)
}

// abandon gives up the messages whose notifier has left the config. It waits a
// week, since a watcher with an older config may still be the one that asks.
func (c *Courier) abandon(open []Message) error {
	for _, m := range open {
		routed := slices.ContainsFunc(c.routes, func(r *route) bool { return r.name == m.Notifier })
		if routed || m.State != Waiting || c.now().Sub(m.Posted) <= maxAge {
			continue
		}
		if _, err := c.outbox.Change(m.ID, func(m *Message) error {
			m.Updated, m.Reason = c.now().UTC(), "its notifier is no longer configured"
			return m.apply(giveUp)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Courier) drain(ctx context.Context, r *route) (fault error) {
	for ctx.Err() == nil && !c.now().Before(r.next) {
		// Listed anew each time: a process that found the first one held leaves its own to us.
		m, found := c.next(r)
		if !found {
			return fault
		}
		release, err := c.outbox.hold(m)
		if errors.Is(err, queue.ErrHeld) {
			return fault
		}
		if err != nil {
			return cmp.Or(fault, err)
		}
		err = errors.Join(c.try(ctx, r, m.ID), release())
		if r.gaveUp != "" {
			c.warn(r.gaveUp)
			r.gaveUp = ""
		}
		fault = cmp.Or(fault, err)
		if err == nil {
			continue
		}
		// The outbox's trouble holds up no later message, as long as each one goes.
		if next, found := c.next(r); found && next.ID == m.ID {
			r.backOff(c.now())
			return fault
		}
	}
	return fault
}

// wasSent reports a message that went, though the outbox could not record that.
func (c *Courier) wasSent(r *route, m Message) bool {
	return m.State == Waiting && (slices.Contains(r.unrecorded, m.ID) || c.outbox.marked(m))
}

func (m Message) early(now time.Time) bool {
	return !m.Settled() && !home.WaitOver(m.Updated, m.NotBefore, now)
}

func (r *route) backOff(now time.Time) {
	r.pause = min(max(2*r.pause, firstPause), maxPause)
	r.next = now.Add(r.pause)
}

// try sends a held message, unless another process got to it first, and records the outcome.
func (c *Courier) try(ctx context.Context, r *route, id string) error {
	m, err := c.outbox.Get(id)
	if err != nil || m.Settled() || m.early(c.now()) || c.wasSent(r, m) {
		return err
	}
	if m.stale() {
		return c.edit(ctx, r, m)
	}
	in, version := c.in.Reload(), m.Version
	receipt, fault := access{c.outbox.home, in}.send(ctx, r.name, m)
	if fault != nil && ctx.Err() != nil {
		return nil
	}
	permanent, wait := Refusal(fault)
	recorded, err := c.outbox.Change(id, func(m *Message) error {
		m.Updated, m.NotBefore, m.Receipt, m.Reason = c.now().UTC(), time.Time{}, receipt, ""
		if fault == nil {
			m.Shown = version
			return m.apply(accept)
		}
		m.Reason = in.Excerpt(fault.Error(), maxReason)
		switch {
		case permanent:
			return m.apply(giveUp)
		case m.Updated.Sub(m.Posted).Abs() > maxAge:
			m.Reason = "still failing after a week: " + m.Reason
			return m.apply(giveUp)
		case wait > 0:
			m.NotBefore = m.Updated.Add(wait)
		}
		return nil
	})
	if err != nil && fault == nil {
		r.unrecorded = append(r.unrecorded, id)
		return errors.Join(unrecorded(m, err), c.outbox.mark(m))
	}
	if err != nil {
		return err
	}
	switch recorded.State {
	case Waiting:
		r.backOff(c.now())
	case Sent:
		r.pause = 0
	case GivenUp:
		r.gaveUp = fmt.Sprintf("gave up on a message to %s: %s; test it with: %s",
			r.name, recorded.Reason, c.in.Command("setup", "check", "--notify"))
	}
	return nil
}
