package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/clawtriage/clawtriage/boot"
)

const (
	lockWait = 30 * time.Second
	lockPoll = 2 * time.Millisecond
)

// The queue's lock file is never deleted. An item's lock file is opened and
// deleted only under the queue's lock, so nobody can be between opening and
// locking one that is being deleted, which would allow a second holder.

func (q *Queue[T]) queueLock() string { return filepath.Join(q.dir, "lock") }

func (q *Queue[T]) itemLock(id string) string { return filepath.Join(q.dir, "locks", id+".lock") }

// writing runs fn while nobody else reads or writes the queue.
func (q *Queue[T]) writing(fn func() error) error {
	if err := makeDir(q.dir); err != nil {
		return fmt.Errorf("create the queue: %w", err)
	}
	lock := flock.New(q.queueLock())
	if err := q.acquire(lock.TryLock); err != nil {
		return fmt.Errorf("lock the queue: %w", err)
	}
	defer unlock(lock)
	return fn()
}

// reading runs fn while nobody writes the queue, and creates nothing. It runs fn
// a second time if the queue's first writer arrived during the first.
func (q *Queue[T]) reading(fn func() error) error {
	lock := flock.New(q.queueLock(), flock.SetFlag(os.O_RDONLY))
	err := q.acquire(lock.TryRLock)
	if errors.Is(err, fs.ErrNotExist) {
		result := fn()
		if err = q.acquire(lock.TryRLock); errors.Is(err, fs.ErrNotExist) {
			return result
		}
	}
	if err != nil {
		return fmt.Errorf("lock the queue: %w", err)
	}
	defer unlock(lock)
	return fn()
}

// acquire takes the queue's lock, unless lockWait, or the queue's context and then its grace,
// end first. It polls, since a wait in the kernel cannot be ended and each would keep a thread.
func (q *Queue[T]) acquire(try func() (bool, error)) error {
	var cancelled time.Time
	for began := time.Now(); ; time.Sleep(lockPoll) {
		if locked, err := try(); locked || err != nil {
			return err
		}
		if cancelled.IsZero() && q.ctx.Err() != nil {
			cancelled = time.Now()
		}
		if !cancelled.IsZero() && time.Since(cancelled) >= q.grace {
			return q.ctx.Err()
		}
		if time.Since(began) >= lockWait {
			return fmt.Errorf("gave up waiting for %s, which %s holds; if that is stopped or stuck, resume or end it",
				q.queueLock(), boot.LockHolder(q.queueLock()))
		}
	}
}

// held probes an item's lock, under the queue's. The probe is shared, so two
// readers do not take each other for a worker. Unknown counts as held.
func (q *Queue[T]) held(id string) bool {
	lock := flock.New(q.itemLock(id), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free {
		unlock(lock)
	}
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// dropLockFile deletes the lock file of an item that nobody holds. One that
// stays behind is harmless: the next Take reuses it.
func (q *Queue[T]) dropLockFile(id string) { _ = os.Remove(q.itemLock(id)) }

// unlock frees a lock where there is nothing to do about a failure.
func unlock(lock *flock.Flock) { _ = lock.Unlock() }
