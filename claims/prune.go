package claims

import (
	"bytes"
	"context"
	"slices"
)

// Prune deletes the settled claims among ids, and any file they left. It never
// deletes an open claim, such as a fence. Nothing else shrinks the history.
func (s *Store) Prune(ctx context.Context, ids []ID) error {
	if ok, err := s.exists(); !ok || len(ids) == 0 {
		return err
	}
	ids = slices.Sorted(slices.Values(ids))
	return s.update(ctx, func(t *txn) error {
		var keys [][]byte
		pruned := map[ID]bool{}
		err := t.settled.ForEach(func(key, _ []byte) error {
			if len(key) != stampSize+idLength {
				return s.damaged("a key has the wrong length")
			}
			id := ID(key[stampSize:])
			if _, found := slices.BinarySearch(ids, id); found {
				keys, pruned[id] = append(keys, bytes.Clone(key)), true
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, key := range keys {
			if err := remove(t.settled, key); err != nil {
				return err
			}
			t.dirty, t.rewritesHistory = true, true
		}
		s.removeFiles(func(id ID) bool { return pruned[id] }) // a settled claim needs none, so the commit may fail
		return nil
	})
}
