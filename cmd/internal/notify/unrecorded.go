package notify

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

func (m Message) markKey() string { return fmt.Sprint(m.ID, m.Posted.UnixNano()) }

// mark keeps later runs from sending a message that went, and whose record cannot be written.
func (o *Outbox) mark(m Message) error {
	file := func(lane queue.Lane) string { return filepath.Join(o.LaneDir(lane), m.ID+".json") }
	if !o.home.SentMarks().Add(m.markKey(), file(queue.Open), file(queue.Working)) {
		return errors.New("it may be sent again, since neither the home nor the temp folder takes a file")
	}
	return nil
}

func (o *Outbox) marked(m Message) bool {
	return m.State == Waiting && o.home.SentMarks().Has(m.markKey())
}

// recordMarked records the marked messages as sent. Their receipts are lost, so they are never edited.
func (o *Outbox) recordMarked(open []Message) (fault error) {
	for _, m := range open {
		if !o.marked(m) {
			continue
		}
		_, err := o.Change(m.ID, func(m *Message) error {
			if m.State == Waiting {
				m.Reason, m.NotBefore, m.Shown, m.Final = "", time.Time{}, m.Version, true
				return m.apply(accept)
			}
			return nil
		})
		if err != nil {
			fault = unrecorded(m, err)
			continue
		}
		o.home.SentMarks().Remove(m.markKey())
	}
	return fault
}

// CheckRecorded names a message that was sent, and that the outbox still has as waiting. It writes nothing.
func (o *Outbox) CheckRecorded() error {
	open, _ := o.List(queue.Open, queue.Working) // Check names the damaged ones
	if i := slices.IndexFunc(open, o.marked); i >= 0 {
		return fmt.Errorf("a message to %s was sent, but that could not be recorded", open[i].Notifier)
	}
	return nil
}

func unrecorded(m Message, err error) error {
	return fmt.Errorf("a message to %s was sent, but that cannot be recorded: %w", m.Notifier, err)
}

// hold keeps other processes from sending m, or fails with queue.ErrHeld. If the outbox cannot
// hold a waiting message, a lock in the temp folder serves, or nothing: the message must still go.
func (o *Outbox) hold(m Message) (release func() error, err error) {
	hold, fault := o.Take(m.ID)
	if fault == nil {
		return hold.Release, nil
	}
	if errors.Is(fault, queue.ErrHeld) || m.State != Waiting {
		return nil, fault
	}
	lock, err := o.home.SentMarks().TryLock(string(m.Notifier))
	if lock == nil && err == nil {
		return nil, queue.ErrHeld
	}
	return func() error {
		if lock != nil {
			lock.Unlock()
		}
		return fault
	}, nil
}
