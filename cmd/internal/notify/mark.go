package notify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// A message that was sent, and whose record cannot be written, is marked so that no later run
// sends it again. The mark is the date of its file, which takes no space and no writable folder.
// On a read-only disk it is an empty file in the system's temp folder.

// markDate is one that no file has by chance.
var markDate = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

func (o *Outbox) files(m Message) []string {
	name := m.ID + ".json"
	return []string{filepath.Join(o.LaneDir(queue.Open), name), filepath.Join(o.LaneDir(queue.Working), name)}
}

func (o *Outbox) tempFile(purpose, key string) string {
	sum := sha256.Sum256([]byte(o.home.Dir + "\x00" + key))
	return filepath.Join(os.TempDir(), fmt.Sprintf("clawtriage-%s-%.10x", purpose, sum))
}

func (o *Outbox) tempMark(m Message) string {
	return o.tempFile("sent", fmt.Sprint(m.ID, m.Posted.UnixNano()))
}

func (o *Outbox) mark(m Message) error {
	for _, path := range o.files(m) {
		if os.Chtimes(path, time.Time{}, markDate) == nil {
			return nil
		}
	}
	f, err := os.OpenFile(o.tempMark(m), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("a message that was sent may be sent again: %w", err)
	}
	return f.Close()
}

func (o *Outbox) marked(m Message) bool {
	return m.State == Waiting && (osutil.Private(o.tempMark(m)) || slices.ContainsFunc(o.files(m), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().Equal(markDate)
	}))
}

// recordMarked records the marked messages as sent. Their receipts are lost, so they are never edited.
func (o *Outbox) recordMarked(open []Message) (fault error) {
	for _, m := range open {
		if !o.marked(m) {
			continue
		}
		_, err := o.Change(m.ID, func(m *Message) (err error) {
			if m.State == Waiting {
				m.Reason, m.NotBefore, m.Shown, m.Final = "", time.Time{}, m.Version, true
				m.State, err = table.Next(m.State, accept)
			}
			return err
		})
		if err != nil {
			fault = unrecorded(m, err)
			continue
		}
		_ = os.Remove(o.tempMark(m)) // there is rarely one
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
	path := o.tempFile("lock", string(m.Notifier))
	lock, err := osutil.TryLock(path)
	if lock == nil && err == nil && osutil.Private(path) {
		return nil, queue.ErrHeld
	}
	return func() error {
		if lock != nil {
			lock.Unlock()
		}
		return fault
	}, nil
}
