// Package queue is a file-backed work queue that several processes can share,
// and a folder watcher to feed it.
//
// Each item is one JSON file, which moves by rename between three folders, its
// lanes. A worker takes an item by locking a file. The kernel frees that lock
// when the worker dies, so an abandoned item is recovered on proof and never
// after a timeout.
//
// An id is 1 to 128 ASCII letters, digits, dots, dashes and underscores, and
// starts with a letter or digit. Ids should differ by more than case. Keep the
// queue on a local file system.
package queue

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"
)

// Lane is the folder that an item is in.
type Lane string

// The lanes of a queue.
const (
	Open    Lane = "open"    // waiting for a worker
	Working Lane = "working" // held by a worker, or left by one that died
	Settled Lane = "settled" // needs no more work
)

var allLanes = []Lane{Open, Working, Settled}

// Item is a value that a queue can store. It must survive encoding/json. If it
// also has a method Validate(id string) error, a file whose item fails it is damaged.
type Item interface {
	// Settled reports whether the item needs no more work.
	Settled() bool
}

// Queue is a folder of items. It is safe for use by many goroutines and
// processes at once. A call that cannot lock it within 30 seconds fails, and names the holder.
type Queue[T Item] struct {
	dir     string
	version int
	ctx     context.Context // ends waits for the lock, after grace
	grace   time.Duration
}

// New returns the queue in dir, without touching the disk. Items are written
// with the given format version; one with a higher version is refused and left
// as it is.
func New[T Item](dir string, version int) *Queue[T] {
	return &Queue[T]{dir: dir, version: version, ctx: context.Background()}
}

// WithContext returns the same queue with waits that ctx can end. Once ctx has
// ended, a call waits at most grace longer for the queue's lock, and then fails
// with ctx's error. A call that gets the lock always runs to its end, so finished
// work can still be recorded.
func (q *Queue[T]) WithContext(ctx context.Context, grace time.Duration) *Queue[T] {
	return &Queue[T]{dir: q.dir, version: q.version, ctx: ctx, grace: grace}
}

// Get returns an item from any lane, or an error matching [fs.ErrNotExist].
func (q *Queue[T]) Get(id string) (T, error) {
	var s stored[T]
	err := q.reading(func() (err error) {
		s, err = q.load(id)
		return err
	})
	return s.item, err
}

// Update changes an item atomically, or creates it, and returns the result. If
// fn fails, its error is returned and nothing is written; nor is an item written
// that fn left unchanged. The whole queue is locked while fn runs, so fn must be
// quick and must not use the queue.
//
// Update works on a held item, which stays in Working. Any other item is filed
// under Settled or Open, except that an unsettled one whose worker died waits in
// Working, so that the next [Queue.Take] still learns of the death.
func (q *Queue[T]) Update(id string, fn func(item *T, exists bool) error) (T, error) {
	var result T
	if err := checkID(id); err != nil {
		return result, err
	}
	err := q.writing(func() error {
		s, err := q.loadSole(id)
		exists := err == nil
		if !exists && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := fn(&s.item, exists); err != nil {
			return err
		}
		if err := q.save(id, s); err != nil {
			return err
		}
		result = s.item
		return nil
	})
	return result, err
}

// save writes a changed item and files it. The content never changes while the
// file is in Settled and bound elsewhere, so a crash cannot hide unfinished work
// there. At worst it leaves a settled item in Open, which List refiles.
func (q *Queue[T]) save(id string, s stored[T]) error {
	data, err := q.encode(id, s.item)
	if err != nil {
		return err
	}
	from, to := s.lane, laneOf(s.item)
	switch {
	case from == "":
		from = to
	case from == Working && (to == Open || q.held(id)):
		to = Working
	case from == Settled && to == Open:
		if err := q.move(id, Settled, Open); err != nil {
			return err
		}
		from = Open
	}
	if !bytes.Equal(data, s.data) {
		if err := WriteFile(q.path(from, id), data); err != nil {
			return err
		}
	}
	if from == Working && to == Settled {
		q.dropLockFile(id)
	}
	return q.move(id, from, to)
}

func laneOf(item Item) Lane {
	if item.Settled() {
		return Settled
	}
	return Open
}
