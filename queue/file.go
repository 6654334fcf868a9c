package queue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	itemExt  = ".json"
	maxIDLen = 128
)

var errNewer = errors.New("written by a newer version of this program; upgrade to use it")

// The faults of a file that is not an item's only one. Neither keeps a listing from being complete.
var (
	// ErrStray marks a file whose name is no id, such as a file manager's copy.
	ErrStray = errors.New("it is no item; move it out of the queue")
	// ErrRepeated marks an item that is in two lanes. Either file may be the
	// stale one, so the item can be read, but not taken or changed.
	ErrRepeated = errors.New("move the stale one out of the queue")
)

// envelope is the content of an item's file.
type envelope[T any] struct {
	Version *int `json:"version"`
	Item    T    `json:"item"`
}

// stored is an item as found on disk. Its lane is empty if there is no file.
type stored[T Item] struct {
	lane Lane
	data []byte
	item T
}

func checkID(id string) error {
	ok := id != "" && len(id) <= maxIDLen && filepath.IsLocal(id)
	for i, c := range []byte(id) {
		alnum := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		ok = ok && (alnum || i > 0 && (c == '.' || c == '-' || c == '_'))
	}
	if !ok {
		return fmt.Errorf("invalid id %q: use 1 to %d letters, digits, '.', '-' or '_', starting with a letter or digit", id, maxIDLen)
	}
	return nil
}

func (q *Queue[T]) laneDir(lane Lane) string { return filepath.Join(q.dir, string(lane)) }

func (q *Queue[T]) path(lane Lane, id string) string {
	return filepath.Join(q.dir, string(lane), id+itemExt)
}

// find returns the lane that has the item.
func (q *Queue[T]) find(id string) (Lane, error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	for _, lane := range allLanes {
		_, err := os.Lstat(q.path(lane, id))
		if err == nil {
			return lane, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return "", fmt.Errorf("no item %s in %s: %w", id, q.dir, fs.ErrNotExist)
}

func (q *Queue[T]) load(id string) (stored[T], error) {
	lane, err := q.find(id)
	if err != nil {
		return stored[T]{}, err
	}
	return q.read(lane, id)
}

// loadSole is load for a writer, which must not work from a stale copy or overwrite the other.
func (q *Queue[T]) loadSole(id string) (stored[T], error) {
	s, err := q.load(id)
	if err == nil {
		err = q.findRepeat(entry{id, s.lane})
	}
	return s, err
}

// findRepeat fails if another lane has a file for the item.
func (q *Queue[T]) findRepeat(e entry) error {
	for _, lane := range allLanes {
		if lane == e.lane {
			continue
		}
		if _, err := os.Lstat(q.path(lane, e.id)); err == nil {
			return q.repeatError(e, lane)
		}
	}
	return nil
}

func (q *Queue[T]) repeatError(e entry, other Lane) error {
	return fmt.Errorf("%s repeats %s; %w", q.path(other, e.id), q.path(e.lane, e.id), ErrRepeated)
}

func (q *Queue[T]) read(lane Lane, id string) (stored[T], error) {
	s, path := stored[T]{lane: lane}, q.path(lane, id)
	info, err := os.Lstat(path)
	if err != nil {
		return s, err
	}
	if !info.Mode().IsRegular() {
		return s, fmt.Errorf("%s is not a regular file; move it out of the queue", path)
	}
	if s.data, err = os.ReadFile(path); err != nil {
		return s, err
	}
	item, err := q.decode(s.data)
	if v, ok := any(item).(interface{ Validate(id string) error }); ok && err == nil {
		err = v.Validate(id)
	}
	if errors.Is(err, errNewer) {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return s, fmt.Errorf("%s is damaged; fix it or move it out of the queue: %w", path, err)
	}
	s.item = item
	return s, nil
}

func (q *Queue[T]) decode(data []byte) (item T, err error) {
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return item, err
	}
	var e envelope[json.RawMessage]
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return item, err
	case e.Version == nil:
		return item, errors.New("it has no version")
	case *e.Version > q.version:
		return item, fmt.Errorf("format %d, above %d: %w", *e.Version, q.version, errNewer)
	case len(e.Item) == 0 || bytes.Equal(e.Item, []byte("null")):
		return item, errors.New("it has no item")
	}
	err = json.Unmarshal(e.Item, &item)
	return item, err
}

func (q *Queue[T]) encode(id string, item T) ([]byte, error) {
	data, err := json.Marshal(envelope[*T]{Version: &q.version, Item: &item})
	if err != nil {
		return nil, fmt.Errorf("encode item %s: %w", id, err)
	}
	return append(data, '\n'), nil
}

// move durably renames an item into another lane.
func (q *Queue[T]) move(id string, from, to Lane) error {
	if from == to {
		return nil
	}
	if err := makeDir(q.laneDir(to)); err != nil {
		return err
	}
	if err := rename(q.path(from, id), q.path(to, id)); err != nil {
		return err
	}
	return errors.Join(syncDir(q.laneDir(to)), syncDir(q.laneDir(from)))
}
