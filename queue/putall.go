package queue

import (
	"errors"
	"fmt"
	"io/fs"
)

// bulkSize is the batch from which one sync of the whole file system, which also
// waits for other programs' data, is preferred to a sync of each file.
const bulkSize = 64

// PutAll creates the items that do not exist yet, and leaves those that do as
// they are. All are durable when it returns nil. After an error or a crash each
// item is whole or absent, and the call can be repeated.
func (q *Queue[T]) PutAll(items map[string]T) error {
	if len(items) == 0 {
		return nil
	}
	encoded := make(map[string][]byte, len(items))
	for id, item := range items {
		err := checkID(id)
		if err == nil {
			encoded[id], err = q.encode(id, item)
		}
		if err != nil {
			return err
		}
	}
	return q.writing(func() error {
		byLane := map[Lane]map[string][]byte{Open: {}, Settled: {}}
		for id, item := range items {
			if _, err := q.find(id); errors.Is(err, fs.ErrNotExist) {
				byLane[laneOf(item)][q.path(laneOf(item), id)] = encoded[id]
			} else if err != nil {
				return err
			}
		}
		for lane, files := range byLane {
			if err := writeFiles(q.laneDir(lane), files); err != nil {
				return fmt.Errorf("add %d items to %s: %w", len(files), q.laneDir(lane), err)
			}
		}
		return nil
	})
}
