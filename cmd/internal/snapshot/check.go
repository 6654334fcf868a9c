package snapshot

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// Check reads every snapshot in full, and returns an error for each that is damaged. It writes nothing.
func (s *Store) Check(ctx context.Context) error {
	all, err := s.List()
	faults := map[tree.ID]error{}
	for id := range treesOf(all) {
		faults[id] = s.trees().Verify(ctx, id)
	}
	for _, snap := range all {
		for _, item := range snap.Items {
			// An unattended run may have pruned it meanwhile.
			if faults[item.Tree] != nil && s.Exists(snap.ID) {
				err = errors.Join(err, fmt.Errorf("snapshot %s %w in its copy of %s; remove it with: %s",
					snap.ID, tree.ErrDamaged, item.Path, s.in.Command("snapshot", "remove", string(snap.ID))))
				break
			}
		}
	}
	return err
}
