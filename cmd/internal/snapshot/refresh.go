package snapshot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// RefreshState stores a snapshot with the code, config and service of snap, and the state as it is now.
// It refuses state that a newer version may have touched. Call Prune with whichever of the two is wanted.
func (s *Store) RefreshState(ctx context.Context, snap Snapshot) (fresh Snapshot, err error) {
	t := &taker{Store: s, snap: snap, earlier: snap.Items}
	t.snap.Number, t.snap.Taken, t.snap.Reads = s.nextNumber(), time.Now().UTC(), maps.Clone(snap.Reads)
	t.snap.Items = slices.DeleteFunc(slices.Clone(snap.Items), func(item Item) bool { return item.Kind.Part() == State })
	switch err = t.takeState(ctx); { // at full priority, as the Gateway may be down for it
	case err != nil:
		return fresh, err
	case !maps.Equal(t.snap.Reads, snap.Reads), snap.Program.Package().Version != snap.Version:
		return fresh, errors.New("another version has been installed")
	}
	t.snap.LeftOut = snap.LeftOut
	return s.save(t.snap)
}
