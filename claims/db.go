package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/queue"
)

// storeTimeout bounds the wait for the store's lock, and a transaction's work.
const storeTimeout = 30 * time.Second

func (s *Store) damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s. Make sure that nothing launched under a claim is still running (a reboot does), then move %s and %s aside",
		ErrDamaged, fmt.Sprintf(format, args...), s.dbPath(), s.filesDir())
}

// exists reports whether there is a store. One that vanished while a claim was
// open is damaged: starting afresh would erase a fence.
func (s *Store) exists() (bool, error) {
	// Files first: the store is made before them, so this order cannot race.
	hasLocks := s.hasLockFiles()
	info, err := os.Stat(s.dbPath())
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasLocks:
		return false, s.damaged("it is missing, but lock files show an open claim")
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("open the claim store: %w", err)
	case !info.Mode().IsRegular():
		return false, s.damaged("it is not a regular file")
	case info.Size() == 0: // bbolt would take it for a new store
		return false, s.damaged("it is empty")
	}
	return true, nil
}

// view runs fn on a snapshot, or not at all if there is no store. It creates
// and changes nothing.
func (s *Store) view(ctx context.Context, fn func(*txn) error) error {
	if ok, err := s.exists(); !ok {
		return err
	}
	unlock, err := lockStore(ctx, s.lockPath(), false)
	if err != nil {
		return err
	}
	defer unlock()
	return s.transact(false, fn)
}

// update runs fn under the exclusive lock, and commits if it put anything.
func (s *Store) update(ctx context.Context, fn func(*txn) error) error {
	unlock, err := lockStore(ctx, s.lockPath(), true)
	if err != nil {
		return err
	}
	defer unlock()
	if ok, err := s.exists(); !ok {
		return cmp.Or(err, s.damaged("it is missing"))
	}
	return s.transact(true, fn)
}

// create makes the store unless there is one. It appears whole or not at all.
// The caller holds the exclusive lock.
func (s *Store) create() error {
	if ok, err := s.exists(); ok || err != nil {
		return err
	}
	draft := s.dbPath() + ".new"
	_ = os.Remove(draft) // left by a crash
	_ = os.Remove(s.witnessPath())
	defer func() { _ = os.Remove(draft) }()
	db, err := bolt.Open(draft, 0o600, &bolt.Options{Timeout: storeTimeout, NoSync: true, NoGrowSync: true})
	if err == nil {
		err = errors.Join(db.Update(initialize), db.Close())
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(draft)
	}
	if err == nil {
		err = queue.WriteFile(s.dbPath(), data)
	}
	if err != nil {
		return fmt.Errorf("create the claim store in %s: %w", filepath.Dir(draft), err)
	}
	return nil
}

// transact guards against a damaged file, on which bbolt may panic, fault or
// loop. After an error, fn may still be running: use nothing that it sets.
func (s *Store) transact(write bool, fn func(*txn) error) error {
	// On Windows bbolt pads a file that it opens for writing, which would hide that it was cut short.
	if write && runtime.GOOS == "windows" {
		if err := s.transact(false, func(*txn) error { return nil }); err != nil {
			return err
		}
	}
	var decided atomic.Bool // set by the commit or the watchdog, whichever is first
	done := make(chan error, 1)
	go func() { done <- s.run(write, fn, &decided) }()
	select {
	case err := <-done:
		return err
	case <-time.After(storeTimeout):
		if decided.Swap(true) {
			return <-done // a slow disk; the commit's outcome must be known
		}
		return s.damaged("reading it did not finish in %v", storeTimeout)
	}
}

func (s *Store) run(write bool, fn func(*txn) error, decided *atomic.Bool) (err error) {
	var file *os.File
	debug.SetPanicOnFault(true)
	defer func() {
		if p := recover(); p != nil {
			abandon(file)
			err = s.damaged("reading it failed (%v)", p)
		}
	}()
	db, err := bolt.Open(s.dbPath(), 0o600, &bolt.Options{
		ReadOnly: !write, Timeout: storeTimeout / 2, NoStatistics: true, PreLoadFreelist: true,
		OpenFile: func(name string, flag int, mode os.FileMode) (f *os.File, err error) {
			file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
			return file, err
		},
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another program is holding %s open; close it and try again", s.dbPath())
	case err != nil && file == nil:
		return fmt.Errorf("open the claim store: %w", err)
	case err != nil:
		return s.damaged("it cannot be opened (%v)", err)
	}
	tx, err := db.Begin(write)
	if err != nil {
		_ = db.Close()
		return fmt.Errorf("open the claim store: %w", err)
	}
	// One function, since Close would wait for ever after a Rollback that panicked.
	defer func() {
		_ = tx.Rollback()
		_ = db.Close() // a commit is durable before this
	}()

	id, last := tx.ID(), tx.ID()
	if write {
		last--
	}
	if info, err := file.Stat(); err == nil && info.Size() < tx.Size() {
		return s.damaged("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
	}
	if seen := s.witnessed(); last < seen {
		return s.damaged("it has lost a commit: it stands at %d and had reached %d", last, seen)
	}
	t, err := s.newTxn(tx)
	if err != nil {
		return err
	}
	if err := fn(t); err != nil || !t.dirty || decided.Swap(true) {
		return err
	}
	if err := t.checkReplacedPages(file); err != nil {
		return err
	}
	crashpoint.At("before commit", s.dbPath())
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("write %s: %w", s.dbPath(), err)
	}
	crashpoint.At("after commit", s.dbPath())
	s.witness(id)
	for _, id := range t.ended {
		s.removeFiles(func(of ID) bool { return of == id })
	}
	return nil
}
