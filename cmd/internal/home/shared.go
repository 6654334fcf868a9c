package home

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// SharedDir, in an installation's state folder, is where the homes that change it find each other.
const SharedDir = ".clawtriage"

const reservationsVersion = 1

// reservations name, by home folder, the last claim under which that home changed the installation.
// The claims stay in each home's own store, which alone can prove that one has ended.
type reservations map[string]claims.ID

func reservationsPath(stateDir string) string {
	return filepath.Join(stateDir, SharedDir, "homes.json")
}

func readReservations(stateDir string) (reservations, error) {
	path := reservationsPath(stateDir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return reservations{}, nil
	}
	if err != nil {
		return nil, err
	}
	var stored envelope[reservations]
	if err := json.Unmarshal(data, &stored); err != nil || stored.Data == nil {
		// It is only ever replaced whole, so the damage is not ours, and must not stop every repair.
		return reservations{}, nil //nolint:nilerr // the next reservation writes it again
	}
	if stored.Version > reservationsVersion {
		return nil, fmt.Errorf("%s was written by a newer version: upgrade clawtriage", path)
	}
	return stored.Data, nil
}

// Reserve extends a claim on an installation to every other home. Call it before the first
// change. It returns a *claims.ConflictError if another home has an open claim there.
func (h *Home) Reserve(ctx context.Context, lease *claims.Lease, stateDir string) error {
	if _, err := os.Stat(stateDir); errors.Is(err, fs.ErrNotExist) {
		return nil // making the folder would make an installation of a typo
	}
	lock, err := osutil.WaitLock(ctx, filepath.Join(stateDir, SharedDir, "homes.lock"))
	if err != nil {
		return err
	}
	defer lock.Unlock()

	reserved, err := readReservations(stateDir)
	if err != nil {
		return err
	}
	others, err := h.OtherClaims(ctx, stateDir, time.Now())
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, func(c claims.Claim) bool { return c.State.Open() }); i >= 0 {
		return &claims.ConflictError{Claim: others[i]}
	}
	reserved[osutil.Resolve(h.Dir)] = lease.ID()
	data, err := json.Marshal(envelope[reservations]{Version: reservationsVersion, Data: reserved})
	if err != nil {
		return err
	}
	return queue.WriteFile(reservationsPath(stateDir), data)
}

// OtherClaims lists the claims under which other homes have changed the installation:
// the open ones, and those made since a time.
func (h *Home) OtherClaims(ctx context.Context, stateDir string, since time.Time) ([]claims.Claim, error) {
	reserved, err := readReservations(stateDir)
	if err != nil {
		return nil, err
	}
	var found []claims.Claim
	for _, dir := range slices.Sorted(maps.Keys(reserved)) {
		if osutil.Resolve(dir) == osutil.Resolve(h.Dir) {
			continue
		}
		list, err := h.claimsOf(ctx, dir, since)
		if err != nil {
			const advice = "if that home is no longer used, delete"
			return nil, fmt.Errorf("cannot tell whether %s=%s is at work: %w; %s %s",
				Variable, dir, err, advice, reservationsPath(stateDir))
		}
		for _, c := range list {
			attempted := !c.Attempted.IsZero() && osutil.Resolve(c.Installation) == osutil.Resolve(stateDir)
			if attempted || c.ID == reserved[dir] {
				c.Note = fmt.Sprintf("%s (with %s=%s)", c.Note, Variable, dir)
				found = append(found, c)
			}
		}
	}
	return found, nil
}

// claimsOf reads another home's store. Nothing may run there again to reclaim a dead
// owner's claim, so this does, unless the folder is another user's.
func (h *Home) claimsOf(ctx context.Context, dir string, since time.Time) ([]claims.Claim, error) {
	store := claims.Open(dir, claims.Options{RequireProof: h.Config.Claims.RequireProof})
	if osutil.Private(dir) {
		if _, err := store.Reclaim(ctx); err != nil {
			return nil, err
		}
	}
	return store.List(ctx, since)
}
