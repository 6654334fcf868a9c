package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// entry is an item's file.
type entry struct {
	id   string
	lane Lane
}

// listing is what some lanes hold at one moment.
type listing struct {
	entries []entry  // by id
	temps   []string // files left by a writer that died
	errs    []error
}

// List returns the items in the given lanes, or in all if none is given, as they
// were at one moment, ordered by id. It returns every item it can read, along
// with an error that names each file it cannot. It creates nothing, but finishes
// a move that a crash interrupted.
func (q *Queue[T]) List(lanes ...Lane) ([]T, error) {
	if len(lanes) == 0 {
		lanes = allLanes
	}
	folders := lanes
	if slices.Contains(lanes, Settled) {
		folders = slices.Concat(lanes, []Lane{Open}) // where a crash can leave a settled item
	}
	var (
		items    []T
		found    listing
		misfiled []string
	)
	err := q.reading(func() error {
		misfiled, found = nil, q.scan(folders)
		items = slices.Grow(items[:0], len(found.entries))
		for _, e := range found.entries {
			s, err := q.read(e.lane, e.id)
			if err == nil && e.lane != Working && e.lane != laneOf(s.item) {
				misfiled = append(misfiled, e.id)
				e.lane = laneOf(s.item)
			}
			switch {
			case !slices.Contains(lanes, e.lane):
			case err != nil:
				found.errs = append(found.errs, err)
			default:
				items = append(items, s.item)
			}
		}
		return errors.Join(found.errs...)
	})
	if len(misfiled)+len(found.temps) > 0 {
		q.heal(misfiled, found.temps)
	}
	return items, err
}

// heal tidies up after a crash. A failure is dropped, as on a read-only disk: the
// listing is right without it, and the next one tries again.
func (q *Queue[T]) heal(misfiled, temps []string) {
	_ = q.writing(func() error {
		for _, id := range misfiled {
			if s, err := q.loadSole(id); err == nil && s.lane != Working {
				_ = q.move(id, s.lane, laneOf(s.item))
			}
		}
		for _, path := range temps {
			_ = os.Remove(path)
		}
		return nil
	})
}

// IDs returns the sorted ids in the given lanes, or in all if none is given. It
// reads no item, so it includes damaged ones, and after a crash it may count a
// settled item as open until the next List or Update.
func (q *Queue[T]) IDs(lanes ...Lane) ([]string, error) {
	if len(lanes) == 0 {
		lanes = allLanes
	}
	var found listing
	err := q.reading(func() error {
		found = q.scan(lanes)
		return errors.Join(found.errs...)
	})
	var ids []string
	for _, e := range found.entries {
		ids = append(ids, e.id)
	}
	return ids, err
}

// Check reads the whole queue and names every file that is damaged, has a newer
// version or repeats an id. A queue that does not exist yet is sound.
func (q *Queue[T]) Check() error {
	_, err := q.List()
	return err
}

// Repeated reports whether an item is in two lanes; see [ErrRepeated].
func (q *Queue[T]) Repeated(id string) bool {
	return errors.Is(q.reading(func() error {
		lane, err := q.find(id)
		if err != nil {
			return err
		}
		return q.findRepeat(entry{id, lane})
	}), ErrRepeated)
}

// scan lists folders. Of two files with one id it keeps the one that find would.
func (q *Queue[T]) scan(lanes []Lane) listing {
	var l listing
	for _, lane := range lanes {
		if !slices.Contains(allLanes, lane) {
			l.errs = append(l.errs, fmt.Errorf("unknown lane %q: use one of %v", lane, allLanes))
		}
	}
	seen := map[string]Lane{}
	for _, lane := range allLanes {
		if !slices.Contains(lanes, lane) {
			continue
		}
		files, err := os.ReadDir(q.laneDir(lane))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.errs = append(l.errs, err)
		}
		for _, f := range files {
			id, isItem := strings.CutSuffix(f.Name(), itemExt)
			switch {
			case strings.HasPrefix(f.Name(), tempPrefix):
				l.temps = append(l.temps, filepath.Join(q.laneDir(lane), f.Name()))
			case !isItem || strings.HasPrefix(id, "."):
			case checkID(id) != nil:
				l.errs = append(l.errs, fmt.Errorf("%s has an invalid id for a name: %w", q.path(lane, id), ErrStray))
			case seen[id] != "":
				l.errs = append(l.errs, q.repeatError(entry{id, seen[id]}, lane))
			default:
				seen[id] = lane
				l.entries = append(l.entries, entry{id, lane})
			}
		}
	}
	slices.SortFunc(l.entries, func(a, b entry) int { return strings.Compare(a.id, b.id) })
	return l
}
