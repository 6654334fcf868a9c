package claims

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// Options adjust a [Store].
type Options struct {
	// RequireProof fences a claim whose receipt is only [ProofWeak].
	RequireProof bool
}

// A Store holds claims. It keeps nothing open between calls, and is safe for
// concurrent use by goroutines and processes.
type Store struct {
	dir     string
	options Options
}

// Open returns the store dir/claims.db. It does no I/O: the first
// [Store.Acquire] creates the store.
func Open(dir string, options Options) *Store {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Store{dir, options}
}

// A Request describes the claim to take. Names are opaque and compared exactly.
type Request struct {
	// Installation conflicts with an equal one, unless it is empty.
	Installation string
	// Resources conflict with any claim that lists one of them.
	Resources []string
	// Subject says what the work is for, and Attempts how often it was tried before.
	Subject  string
	Attempts int
}

const idLength = 12

func randomHex(digits int) string {
	b := make([]byte, digits/2)
	_, _ = rand.Read(b) // never fails
	return hex.EncodeToString(b)
}

// Acquire reclaims what can be reclaimed and then durably takes a claim for
// this process. It does not wait for another claim to end: it returns a
// *[ConflictError], preferring one that waiting would not cure.
func (s *Store) Acquire(ctx context.Context, req Request) (*Lease, error) {
	if req.Installation == "" && len(req.Resources) == 0 {
		return nil, errors.New("a claim needs an installation or a resource")
	}
	self, err := boot.Self()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.filesDir(), 0o700); err != nil {
		return nil, fmt.Errorf("create the claim store: %w", err)
	}
	unlock, err := lockStore(ctx, s.lockPath(), true)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := s.create(); err != nil {
		return nil, err
	}

	// The lock comes before the record, so a recorded owner always held it.
	r := newRecord(req, self)
	lock, err := hold(s.ownerLock(r.ID))
	if err != nil {
		return nil, err
	}
	var conflict *ConflictError
	var open []record
	err = s.transact(true, func(t *txn) (err error) {
		if open, _, err = t.reclaim(); err != nil {
			return err
		}
		for _, other := range open {
			if r.overlaps(&other.Claim) && (conflict == nil || conflict.Live()) {
				conflict = &ConflictError{other.Claim}
			}
		}
		if conflict != nil {
			return nil // what was reclaimed still commits
		}
		return t.put(r)
	})
	if err == nil && conflict != nil {
		err = conflict
	}
	if err != nil {
		_, _ = lock.Unlock(), os.Remove(lock.Path())
		return nil, err
	}
	s.removeFiles(func(id ID) bool { // left by a crash just before or after a commit
		return id != r.ID && !slices.ContainsFunc(open, func(o record) bool { return o.ID == id })
	})
	return &Lease{store: s, id: r.ID, lock: lock, record: r}, nil
}

func newRecord(req Request, owner boot.Instance) record {
	now := time.Now().UTC()
	resources := make([]string, len(req.Resources))
	for i, name := range req.Resources {
		resources[i] = text(name)
	}
	return record{Claim: Claim{
		ID: ID(randomHex(idLength)), Installation: text(req.Installation), BootID: owner.BootID,
		Resources: resources, Subject: req.Subject, Attempts: req.Attempts,
		State: Reserved, Owner: Process{Instance: owner}, Created: now,
		History: []Transition{{Time: now, To: Reserved, Reason: fmt.Sprintf("acquired by pid %d", owner.PID)}},
	}}
}

func (c *Claim) overlaps(other *Claim) bool {
	return other.State == Malformed || // it could be about anything
		c.Installation != "" && c.Installation == other.Installation ||
		slices.ContainsFunc(c.Resources, func(name string) bool { return slices.Contains(other.Resources, name) })
}

// Reclaim frees or fences the claims whose owners have died, and returns those
// it changed. Unless one is due it only reads, and it never creates the store.
func (s *Store) Reclaim(ctx context.Context) ([]Claim, error) {
	var due bool
	err := s.view(ctx, func(t *txn) error {
		records, err := t.openRecords()
		due = slices.ContainsFunc(records, func(r record) bool { return s.judge(&r) != "" })
		return err
	})
	if err != nil || !due {
		return nil, err
	}
	var changed []Claim
	if err := s.update(ctx, func(t *txn) (err error) {
		_, changed, err = t.reclaim()
		return err
	}); err != nil {
		return nil, err
	}
	return changed, nil
}

// List returns the open claims and those created at or after since, newest
// first, with liveness and notes filled in. It changes nothing.
func (s *Store) List(ctx context.Context, since time.Time) ([]Claim, error) {
	list := []Claim{}
	if err := s.view(ctx, func(t *txn) error {
		open, err := t.openRecords()
		if err != nil {
			return err
		}
		for _, r := range open {
			s.judge(&r)
			list = append(list, r.Claim)
		}
		settled, err := t.settledSince(since)
		for _, r := range settled {
			if r.State == Unreadable || !r.Created.Before(since) {
				list = append(list, r.Claim)
			}
		}
		return err
	}); err != nil {
		return []Claim{}, err
	}
	for i := range list {
		for _, p := range []*Process{&list[i].Owner, &list[i].Keeper} {
			if p.PID != 0 && p.Liveness == "" {
				p.Liveness, _ = p.Instance.Liveness()
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Claim) int { return b.Created.Compare(a.Created) })
	return list, nil
}

// Release is the operator's way to lift a fence or a claim that cannot be
// verified, named by its ID or a unique prefix of it. It refuses while the
// owner, the keeper or a process that carries the claim's marker is alive. The
// claim ends [Reclaimed], and its history says that the operator did it.
func (s *Store) Release(ctx context.Context, id ID) (Claim, error) {
	missing := fmt.Errorf("no open claim has the ID %q", id)
	if ok, err := s.exists(); !ok || id == "" {
		return Claim{}, cmp.Or(err, missing)
	}
	var r record
	if err := s.update(ctx, func(t *txn) error {
		records, err := t.openRecords()
		records = slices.DeleteFunc(records, func(r record) bool { return !strings.HasPrefix(string(r.ID), string(id)) })
		switch {
		case err != nil:
			return err
		case len(records) == 0:
			return missing
		case len(records) > 1:
			return fmt.Errorf("%d open claims begin with %q; give more of the ID", len(records), id)
		}
		r = records[0]
		if err := s.requireIdle(&r); err != nil {
			return fmt.Errorf("claim %s was not released: %w", r.ID, err)
		}
		return t.takeOver(&r, onReclaim, "released by the operator")
	}); err != nil {
		return Claim{}, err
	}
	return r.Claim, nil
}

// Check verifies the store's structure and every record's checksum. It changes
// nothing, and a store that was never created is sound.
func (s *Store) Check(ctx context.Context) error {
	return s.view(ctx, func(t *txn) error {
		open, err := t.openRecords()
		if err != nil {
			return err
		}
		settled, err := t.settledSince(time.Time{})
		if err != nil {
			return err
		}
		if want := t.settled.Sequence(); uint64(len(settled)) != want {
			return s.damaged("it holds %d settled claims and should hold %d", len(settled), want)
		}
		for _, r := range append(open, settled...) {
			if r.Note != "" {
				return s.damaged("claim %s: %s", r.ID, r.Note)
			}
		}
		return t.checkStructure()
	})
}
