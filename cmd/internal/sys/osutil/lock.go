package osutil

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/clawtriage/clawtriage/boot"
)

const (
	lockPoll = 5 * time.Millisecond
	lockWait = 20 * time.Second
)

// A Lock is an exclusive lock on a file. It lasts until Unlock or the end of the
// process. Keep it reachable: the garbage collector frees a lock that is dropped.
type Lock struct{ file *flock.Flock }

// TryLock locks path, creating it and its folder. It returns nil and no error if the lock is held.
func TryLock(path string) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot create clawtriage's own folder: %w", err)
	}
	file := flock.New(path)
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		return nil, nil
	}
	return &Lock{file}, nil
}

// WaitLock is TryLock, repeated until it succeeds, ctx ends or lockWait has passed.
// A free lock is taken even if ctx has ended. Print nothing while holding it.
func WaitLock(ctx context.Context, path string) (*Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	for {
		if lock, err := TryLock(path); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return nil, heldError(path)
			}
			return nil, fmt.Errorf("lock %s: %w", path, ctx.Err())
		case <-time.After(lockPoll):
		}
	}
}

func heldError(path string) error {
	return fmt.Errorf("gave up waiting for %s, which %s holds; if that is stopped or stuck, resume or end it",
		path, boot.LockHolder(path))
}

// CheckLock names the holder of a lock that stays held for as long as WaitLock would wait. It creates nothing.
func CheckLock(ctx context.Context, path string) error {
	for began := time.Now(); IsLocked(path); {
		if time.Since(began) >= lockWait {
			return heldError(path)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	return nil
}

// Unlock frees the lock. If that fails, the end of the process frees it.
func (l *Lock) Unlock() { _ = l.file.Unlock() }

// IsLocked reports whether path is known to be locked. It creates nothing.
func IsLocked(path string) bool {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, err := file.TryRLock()
	return err == nil && !free
}
