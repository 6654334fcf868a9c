package queue

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// ErrHeld means that a live worker has the item.
var ErrHeld = errors.New("a live worker holds the item")

// Hold is the exclusive right to work on one item. It lasts until Release or the
// death of the process, and child processes do not inherit it. Keep it
// reachable: the garbage collector ends a hold that is dropped.
type Hold struct {
	// Recovered is true if the item's last worker died without releasing it.
	Recovered bool

	release func() error
}

// Release files the item under Settled or Open and ends the hold. The hold ends
// even on an error, and the item is then left to be recovered. Further calls
// return the first result.
func (h *Hold) Release() error { return h.release() }

// Take holds an item from any lane and moves it to Working. It does not wait for
// another worker, but fails with [ErrHeld]. Read the item after taking it: it may
// have been settled since it was listed.
func (q *Queue[T]) Take(id string) (*Hold, error) {
	var hold *Hold
	err := q.writing(func() error {
		s, err := q.loadSole(id)
		if err != nil {
			return err
		}
		lock := flock.New(q.itemLock(id))
		if err := makeDir(filepath.Dir(lock.Path())); err != nil {
			return err
		}
		if locked, err := lock.TryLock(); !locked {
			return fmt.Errorf("take %s: %w", id, cmp.Or(err, ErrHeld))
		}
		if err := q.move(id, s.lane, Working); err != nil {
			unlock(lock)
			q.dropLockFile(id)
			return err
		}
		hold = &Hold{
			Recovered: s.lane == Working,
			release:   sync.OnceValue(func() error { return q.release(id, lock) }),
		}
		return nil
	})
	return hold, err
}

func (q *Queue[T]) release(id string, lock *flock.Flock) error {
	defer unlock(lock) // in case the queue cannot be locked
	return q.writing(func() error {
		if err := lock.Unlock(); err != nil {
			return fmt.Errorf("release %s: %w", id, err)
		}
		q.dropLockFile(id)
		s, err := q.loadSole(id)
		if err != nil {
			return err
		}
		return q.move(id, s.lane, laneOf(s.item))
	})
}

// Held reports whether a live worker, in this process or another, has the item.
// It also reports true if it cannot tell.
func (q *Queue[T]) Held(id string) bool {
	if checkID(id) != nil {
		return false
	}
	var held bool
	err := q.reading(func() error {
		held = q.held(id)
		return nil
	})
	return held || err != nil
}
