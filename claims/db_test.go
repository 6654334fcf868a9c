package claims

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

func rewrite(s *Store, fn func([]byte) []byte) {
	ok(os.WriteFile(s.dbPath(), fn(must(os.ReadFile(s.dbPath()))), 0o600))
}

func rawPut(s *Store, bucket, key []byte, body string) {
	ok(s.update(ctx, func(t *txn) error {
		t.dirty = true
		return t.bolt.Bucket(bucket).Put(key, seal(key, []byte(body)))
	}))
}

// dirForDamage is a folder that may outlive the test, since Windows keeps a file that bbolt panicked on.
func dirForDamage(t *testing.T) string {
	dir := must(os.MkdirTemp("", "claims-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Invariants 1 and 2: damage never frees a claim, and the evidence is kept.
func TestDamagedStore(t *testing.T) {
	page := os.Getpagesize()
	cut := func(size int) func(*Store, ID) {
		return func(s *Store, _ ID) { ok(os.Truncate(s.dbPath(), int64(size))) }
	}
	for _, tc := range []struct {
		name  string
		spoil func(*Store, ID)
		want  error
		says  string
	}{
		{"zero length", cut(0), ErrDamaged, "it is empty"},
		{"a few bytes", cut(100), ErrDamaged, "aside"},
		{"meta pages only", cut(2 * page), ErrDamaged, "aside"},
		{"four pages", cut(4 * page), ErrDamaged, "aside"},
		{"vanished", func(s *Store, _ ID) { ok(os.Remove(s.dbPath())) }, ErrDamaged, "lock files show an open claim"},
		{"not a store", func(s *Store, _ ID) {
			rewrite(s, func([]byte) []byte { return bytes.Repeat([]byte("text"), 4*page) })
		}, ErrDamaged, "cannot be opened"},
		{"pages overwritten", func(s *Store, _ ID) {
			rewrite(s, func(b []byte) []byte { clear(b[2*page:]); return b })
		}, ErrDamaged, "aside"},
		{"newest meta page flipped", func(s *Store, _ ID) {
			rewrite(s, func(b []byte) []byte {
				at := 64 // the meta page's transaction ID
				if binary.NativeEndian.Uint64(b[page+at:]) > binary.NativeEndian.Uint64(b[at:]) {
					at += page
				}
				b[at] ^= 1
				return b
			})
		}, ErrDamaged, "lost a commit"},
		{"record dropped", func(s *Store, id ID) {
			ok(s.update(ctx, func(t *txn) error { t.dirty = true; return t.open.Delete([]byte(id)) }))
		}, ErrDamaged, "should hold 1"},
		{"newer store", func(s *Store, _ ID) { rawPut(s, metaBucket, formatKey, `{"version":2}`) }, ErrNewer, "upgrade"},
		{"newer record", func(s *Store, id ID) { rawPut(s, openBucket, []byte(id), `{"version":2,"state":7}`) }, ErrNewer, "upgrade"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := Open(dirForDamage(t), Options{})
			lease := acquire(t, s, main)
			tc.spoil(s, lease.ID())
			before := snapshot(s.dir)
			_, acquired := s.Acquire(ctx, main)
			_, reclaimed := s.Reclaim(ctx)
			_, listed := s.List(ctx, time.Time{})
			_, lifted := s.Release(ctx, lease.ID())
			for _, err := range []error{acquired, reclaimed, listed, lifted, s.Check(ctx)} {
				if !errors.Is(err, tc.want) || !strings.Contains(err.Error(), tc.says) {
					t.Errorf("got %v, want %q", err, tc.says)
				}
			}
			if lease.CountAttempt(ctx) == nil { // invariant 3
				t.Error("an attempt was counted")
			}
			if !maps.Equal(before, snapshot(s.dir)) {
				t.Error("the store was changed")
			}
		})
	}
}

// Invariant 1: no flipped bit near a page's header frees a claim or crashes us.
func TestFlippedPages(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	acquire(t, s, main)
	settle(s, 20, 0)
	sound, page := must(os.ReadFile(s.dbPath())), os.Getpagesize()
	random := rand.New(rand.NewPCG(1, 1))
	const overflowTop = 15 // the high byte of a page's length
	var noticed int
	for i := range 300 {
		at := random.IntN(len(sound)/page)*page + random.IntN(100)
		if i < len(sound)/page {
			at = i*page + overflowTop
		}
		data := bytes.Clone(sound)
		data[at] ^= 1 << random.IntN(8)
		ok(os.WriteFile(s.dbPath(), data, 0o600))
		_, err := s.Acquire(ctx, main)
		if _, conflict := errors.AsType[*ConflictError](err); !conflict && !errors.Is(err, ErrDamaged) {
			t.Fatalf("byte %d: Acquire = %v", at, err)
		}
		if errors.Is(s.Check(ctx), ErrDamaged) {
			noticed++
		}
	}
	if noticed == 0 {
		t.Error("Check noticed none of the flips")
	}
}

func TestStartingAfresh(t *testing.T) {
	s := newScene(t)
	s.abandoned()
	ok(os.Truncate(s.dbPath(), 0))
	ok(os.Rename(s.dbPath(), s.dbPath()+".bad"))
	ok(os.Rename(s.filesDir(), s.filesDir()+".bad"))
	ok(acquire(t, s.Store, main).Release(ctx, "as the error advises"))

	ok(os.Remove(s.dbPath())) // with no claim open, this loses only history
	leftover := s.ownerLock(ID(randomHex(idLength)))
	ok(acquire(t, s.Store, main).Release(ctx, "done"))
	ok(os.WriteFile(leftover, nil, 0o600))
	acquire(t, s.Store, main)
	if _, err := os.Stat(leftover); err == nil {
		t.Error("the lock file of a claim that never committed was not swept")
	}
}

func TestFlippedRecords(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	ok(acquire(t, s, Request{Installation: "settled one"}).Release(ctx, "done"))
	flip := func(name string) {
		rewrite(s, func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(name), bytes.ToUpper([]byte(name))) })
	}
	flip("settled one")
	wantError(t, s.Check(ctx), "checksum")
	if c := must(s.List(ctx, time.Time{}))[0]; c.State != Unreadable || c.State.Open() {
		t.Errorf("%+v", c)
	}
	acquire(t, s, Request{Installation: "open one"})
	flip("open one")
	if c := conflictOf(t, s, Request{Resources: []string{"anything"}}); c.Live() || c.Claim.State != Malformed {
		t.Errorf("%+v", c)
	}
}
