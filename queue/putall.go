package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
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
				byLane[laneOf(item)][id] = encoded[id]
			} else if err != nil {
				return err
			}
		}
		for lane, files := range byLane {
			if err := q.create(lane, files); err != nil {
				return fmt.Errorf("add %d items to %s: %w", len(files), q.laneDir(lane), err)
			}
		}
		return nil
	})
}

// create takes the steps of WriteFile for many files at once: all content is
// durable before the first file gets its name.
func (q *Queue[T]) create(lane Lane, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	dir := q.laneDir(lane)
	if err := makeDir(dir); err != nil {
		return err
	}
	temps := make(map[string]string, len(files))
	defer func() {
		for _, temp := range temps {
			_ = os.Remove(temp)
		}
	}()
	bulk := canSyncAll && len(files) >= bulkSize
	for id, data := range files {
		temp, err := writeTemp(dir, data, !bulk)
		if err != nil {
			return err
		}
		temps[id] = temp
	}
	if bulk {
		if err := syncAll(dir); err != nil {
			return err
		}
	}
	for id, temp := range temps {
		if err := rename(temp, q.path(lane, id)); err != nil {
			return err
		}
		delete(temps, id)
	}
	return syncDir(dir)
}
