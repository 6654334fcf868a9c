package queue

import (
	"errors"
	"io/fs"
	"os"
	"slices"
)

// Prune deletes a settled item and, before it, the given files or folders, so
// that a repeat finishes what a crash interrupted. An item that is missing, or
// has been reopened or taken since it was listed, is left with its files.
func (q *Queue[T]) Prune(id string, paths ...string) error {
	if err := checkID(id); err != nil {
		return err
	}
	return q.writing(func() error {
		s, err := q.load(id)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || s.lane != Settled || !s.item.Settled() {
			return err
		}
		// No sync: a deletion that a power cut undoes is merely repeated.
		for _, path := range append(slices.Clip(paths), q.path(Settled, id)) {
			if err := remove(path, os.RemoveAll); err != nil {
				return err
			}
		}
		return nil
	})
}
