package home

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

// shutdownGrace is how long a store still waits for its lock during shutdown,
// so that work already done is recorded.
const shutdownGrace = 2 * time.Second

var shutdown = context.Background()

// SetShutdown names the context that ends when the process is told to stop. From then on no
// store waits longer than shutdownGrace for a lock. Call it before any store is opened.
func SetShutdown(ctx context.Context) { shutdown = ctx }

// A Kind describes the records of one Store.
type Kind[T any] struct {
	Name         string // such as "incident"
	Folder       string // in the home
	Version      int    // of the stored format
	ListCommand  string // the command that lists them, if Find is used
	Installation func(T) string
	Compare      func(a, b T) int // the order of All
}

// A Store is a queue of records, for every installation that shares the home.
type Store[ID ~string, T queue.Item] struct {
	*queue.Queue[T]
	kind Kind[T]
	dir  string
}

// NewStore does no I/O.
func NewStore[ID ~string, T queue.Item](h *Home, kind Kind[T]) *Store[ID, T] {
	dir := h.Path(kind.Folder)
	return &Store[ID, T]{Queue: queue.New[T](dir, kind.Version).WithContext(shutdown, shutdownGrace), kind: kind, dir: dir}
}

// LaneDir is the folder that changes when a record in that lane does.
func (s *Store[ID, T]) LaneDir(lane queue.Lane) string { return filepath.Join(s.dir, string(lane)) }

// List is the queue's, but a stray file is no error: it holds up nothing, and Check names it.
func (s *Store[ID, T]) List(lanes ...queue.Lane) ([]T, error) {
	all, err := s.Queue.List(lanes...)
	return all, Drop(err, func(err error) bool { return errors.Is(err, queue.ErrStray) })
}

// IDs is the queue's, and fails only if some may be missing.
func (s *Store[ID, T]) IDs(lanes ...queue.Lane) ([]string, error) {
	ids, err := s.Queue.IDs(lanes...)
	return ids, Drop(err, func(err error) bool { return errors.Is(err, queue.ErrStray) || errors.Is(err, queue.ErrRepeated) })
}

// All lists an installation's records in the given lanes, or in all lanes. "" means
// every installation. Beside an error it still returns those it could read.
func (s *Store[ID, T]) All(installation string, lanes ...queue.Lane) ([]T, error) {
	all, err := s.List(lanes...)
	if installation != "" {
		all = slices.DeleteFunc(all, func(record T) bool { return s.kind.Installation(record) != installation })
	}
	slices.SortStableFunc(all, s.kind.Compare)
	return all, err
}

// Find returns the record whose id starts with prefix.
func (s *Store[ID, T]) Find(prefix string) (T, error) {
	return s.FindOrAdvise(prefix, s.kind.ListCommand)
}

// FindOrAdvise is Find for records whose list depends on the installation. Its error names listCommand.
func (s *Store[ID, T]) FindOrAdvise(prefix, listCommand string) (record T, err error) {
	ids, err := s.IDs()
	if err != nil {
		return record, err
	}
	id, err := matchID(s.kind.Name, prefix, ids)
	if err != nil {
		return record, fmt.Errorf("%w; %s lists them", err, listCommand)
	}
	return s.Get(id)
}

// Change updates an existing record atomically.
func (s *Store[ID, T]) Change(id ID, fn func(*T) error) (T, error) {
	return s.Update(string(id), func(record *T, exists bool) error {
		if !exists {
			return fmt.Errorf("%s %s is gone", s.kind.Name, id)
		}
		return fn(record)
	})
}
