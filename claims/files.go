package claims

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/clawtriage/clawtriage/boot"
)

// The files of a store:
//
//	claims.db
//	claims.lock                   guards claims.db; never deleted
//	claims/commit                 the number of the latest commit
//	claims/ID.owner.lock          held by the owner
//	claims/ID.NONCE.lock          held by a launch's keeper
//	claims/ID.NONCE.receipt       written by it

func (s *Store) dbPath() string      { return filepath.Join(s.dir, "claims.db") }
func (s *Store) lockPath() string    { return filepath.Join(s.dir, "claims.lock") }
func (s *Store) filesDir() string    { return filepath.Join(s.dir, "claims") }
func (s *Store) witnessPath() string { return filepath.Join(s.filesDir(), "commit") }

func (s *Store) ownerLock(id ID) string {
	return filepath.Join(s.filesDir(), string(id)+".owner.lock")
}

// witness notes a commit outside the store, because bbolt silently falls back
// to the one before when its newest meta page is damaged. The note may lag but
// never leads, so it needs no fsync and a failure to write it is harmless.
func (s *Store) witness(commit int) {
	if f, err := os.OpenFile(s.witnessPath(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(f, "%020d\n", commit)
		_ = f.Close()
	}
}

func (s *Store) witnessed() int {
	data, _ := os.ReadFile(s.witnessPath())
	commit, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return commit
}

// files lists the paths that belong to the claims that match.
func (s *Store) files(match func(ID) bool) []string {
	entries, _ := os.ReadDir(s.filesDir())
	var paths []string
	for _, e := range entries {
		if id, _, ok := strings.Cut(e.Name(), "."); ok && len(id) == idLength && match(ID(id)) {
			paths = append(paths, filepath.Join(s.filesDir(), e.Name()))
		}
	}
	return paths
}

func isLock(path string) bool { return filepath.Ext(path) == ".lock" }

func (s *Store) hasLockFiles() bool {
	return slices.ContainsFunc(s.files(func(ID) bool { return true }), isLock)
}

// removeFiles is best effort: the next Acquire sweeps up what it leaves.
func (s *Store) removeFiles(match func(ID) bool) {
	for _, path := range s.files(match) {
		_ = os.Remove(path)
	}
}

// hold takes a lock file that no other process will want to hold.
func hold(path string) (*flock.Flock, error) {
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock, nil
}

// holder judges whoever took a lock file on this boot. The probe is shared, so
// that two probes do not take each other for the holder.
func holder(path string) boot.Liveness {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	switch {
	case err != nil:
		return boot.Unknown
	case !free:
		return boot.Alive
	}
	_ = lock.Unlock()
	return boot.Dead
}

// heldError looks for the holder only if it is shown.
type heldError struct{ path string }

func (e heldError) Error() string {
	return fmt.Sprintf("%s has held it for %v; if that is stopped or stuck, resume or end it", boot.LockHolder(e.path), storeTimeout)
}

// lockStore waits in the kernel, which is fairer and quicker than polling.
func lockStore(ctx context.Context, path string, exclusive bool) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, storeTimeout, heldError{path})
	defer cancel()
	for ctx.Err() == nil {
		lock := flock.New(path)
		take := lock.Lock
		if !exclusive {
			lock = flock.New(path, flock.SetFlag(os.O_RDONLY))
			take = lock.RLock
		}
		unlock = func() { _ = lock.Unlock() }
		taken := make(chan error, 1)
		go func() { taken <- take() }()
		select {
		case err = <-taken:
		case <-ctx.Done():
			go func() { <-taken; _ = lock.Unlock() }()
			continue
		}
		if !exclusive && errors.Is(err, fs.ErrNotExist) {
			return unlock, nil // a reader creates nothing, and bbolt's own lock covers it
		} else if err != nil {
			return nil, fmt.Errorf("lock the claim store: %w", err)
		}
		// A lock on a file that was deleted meanwhile excludes nobody.
		held, err := lock.Stat()
		if err != nil {
			unlock()
			return nil, fmt.Errorf("lock the claim store: %w", err)
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return unlock, nil
		}
		unlock()
	}
	return nil, fmt.Errorf("lock %s: %w", path, context.Cause(ctx))
}
