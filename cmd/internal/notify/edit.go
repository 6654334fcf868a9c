package notify

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	editGap     = 3 * time.Second // a group takes 20 messages a minute
	editTimeout = 3 * time.Second // short, since a question may fall due meanwhile
)

// stale reports whether the chat shows an earlier version of the message.
func (m Message) stale() bool { return m.State == Sent && m.Shown < m.Version }

// Revise replaces the text of an event's Telegram message, if there is one.
// Only the latest text is ever sent, and nothing follows a final one.
func (o *Outbox) Revise(in *openclaw.Installation, eventID, text string, final bool) error {
	text = redact.Clip(in.Redact(text), maxText)
	return o.revise(eventID, func(m *Message) bool {
		changed := m.Event.Text != text || final
		m.Event.Text, m.Final = text, final
		return changed
	})
}

// Withdraw takes the buttons off an event's Telegram message, and puts a redacted note in their place.
func (o *Outbox) Withdraw(eventID, note string) error {
	return o.revise(eventID, func(m *Message) bool {
		m.Note, m.Final = note, true
		return true
	})
}

func (o *Outbox) revise(eventID string, change func(*Message) (changed bool)) error {
	_, err := o.Update(messageID(eventID, Telegram), func(m *Message, exists bool) error {
		if !exists {
			return fs.ErrNotExist
		}
		if o.marked(*m) { // its receipt is lost, so it cannot be edited
			return nil
		}
		if !m.Final && change(m) {
			m.Version++
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// edit brings a held message up to date. Its failure holds up only other edits.
func (c *Courier) edit(ctx context.Context, r *route, m Message) error {
	limited, cancel := context.WithTimeout(ctx, editTimeout)
	defer cancel()
	_, fault := access{c.outbox.home, c.in.Reload()}.send(limited, r.name, m)
	if fault != nil && ctx.Err() != nil {
		return nil
	}
	r.edited = c.now()
	permanent, wait := Refusal(fault)
	_, err := c.outbox.Change(m.ID, func(stored *Message) error {
		// Nobody waits for an edit, so one of a message that was deleted is dropped in silence.
		if fault == nil || permanent || r.edited.Sub(m.Updated) > maxAge {
			stored.Shown, stored.Updated = m.Version, c.now().UTC()
			return nil
		}
		r.editsResume = r.edited.Add(editGap)
		if wait > 0 {
			r.editsResume = r.edited.Add(wait)
			stored.NotBefore = r.editsResume.UTC()
		}
		return nil
	})
	return err
}

// next returns the message to send now, or else the one that has waited longest for an edit.
func (c *Courier) next(r *route) (m Message, found bool) {
	open, _ := c.outbox.All(c.in.Name(), queue.Open, queue.Working) // Deliver names the damaged ones
	open = slices.DeleteFunc(open, func(m Message) bool {
		return m.Notifier != r.name || !c.outbox.routable(m) || c.wasSent(r, m) || c.outbox.Repeated(m.ID)
	})
	now := c.now()
	if i := slices.IndexFunc(open, func(m Message) bool { return m.State == Waiting }); i >= 0 {
		return open[i], !open[i].early(now)
	}
	edits := slices.DeleteFunc(open, func(m Message) bool {
		paced := m.Final || (now.Sub(m.Updated).Abs() >= editGap && now.Sub(r.edited) >= editGap)
		return !m.stale() || m.early(now) || !paced
	})
	if len(edits) == 0 || now.Before(r.editsResume) {
		return m, false
	}
	return slices.MinFunc(edits, func(a, b Message) int { return a.Updated.Compare(b.Updated) }), true
}
