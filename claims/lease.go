package claims

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/clawtriage/clawtriage/boot"
)

// A Lease is the owner's handle on its claim. It is safe for concurrent use.
type Lease struct {
	store *Store
	id    ID
	lock  *flock.Flock

	mu     sync.Mutex
	record record // as last committed
}

// ID returns the claim's ID.
func (l *Lease) ID() ID { return l.id }

// Claim returns the claim as this lease last committed it.
func (l *Lease) Claim() Claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.record.Claim
	c.Resources, c.History = slices.Clone(c.Resources), slices.Clone(c.History)
	return c
}

// change commits what fn does to the stored record. The caller holds l.mu.
func (l *Lease) change(ctx context.Context, fn func(*record) error) error {
	var r record
	err := l.store.update(ctx, func(t *txn) (err error) {
		key := []byte(l.id)
		value := t.open.Get(key)
		if value == nil {
			return fmt.Errorf("claim %s is no longer held", l.id)
		}
		if r, err = decode(l.id, key, value, Malformed); err != nil {
			return err
		}
		if r.State == Malformed {
			return l.store.damaged("claim %s: %s", l.id, r.Note)
		}
		if err := fn(&r); err != nil {
			return err
		}
		return t.put(r)
	})
	if err == nil {
		l.record = r
	}
	return err
}

// fenced returns an ErrFenced if r is fenced, and otherwise nil.
func fenced(r *record) error {
	if r.State != Fenced {
		return nil
	}
	return fmt.Errorf("claim %s is %w: %s", r.ID, ErrFenced, r.lastReason())
}

// CountAttempt durably adds one to the claim's attempts. Call it before the
// launch, so that a crash cannot earn an extra attempt.
func (l *Lease) CountAttempt(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.change(ctx, func(r *record) error {
		r.Attempts++
		r.Attempted = time.Now().UTC()
		return fenced(r)
	})
}

// NewLaunch returns a ticket with a fresh nonce, and commits nothing. It fails
// unless every earlier launch has ended with proof.
func (l *Lease) NewLaunch() (Launch, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := fenced(&l.record); err != nil {
		return Launch{}, err
	}
	if _, err := table.Next(l.record.State, onLaunch); err != nil {
		return Launch{}, fmt.Errorf("claim %s: %w", l.id, err)
	}
	return Launch{l.store.filesDir(), l.id, randomHex(32)}, nil
}

// Begin durably records the launch and its keeper. The keeper must start
// nothing until Begin has succeeded.
func (l *Lease) Begin(ctx context.Context, launch Launch, keeper boot.Instance) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.change(ctx, func(r *record) error {
		if launch.Claim != r.ID || launch.Nonce == "" || launch.Nonce == r.Nonce {
			return fmt.Errorf("claim %s: each launch needs its own ticket from NewLaunch", r.ID)
		}
		r.Nonce, r.Keeper = launch.Nonce, Process{Instance: keeper}
		r.Cgroup = cgroupOf(keeper.PID)
		r.Proof, r.Emptied = ProofNone, time.Time{}
		return r.apply(onLaunch, fmt.Sprintf("keeper is pid %d", keeper.PID))
	})
}

// End closes the launch once its keeper has exited. Without a receipt that
// counts, it fences the claim and returns [ErrFenced]. It ignores ctx's
// cancellation, within the store's own time limits.
func (l *Lease) End(ctx context.Context) (Proof, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.change(context.WithoutCancel(ctx), l.end); err != nil {
		return ProofNone, err
	}
	if err := fenced(&l.record); err != nil {
		return ProofNone, err
	}
	// The record now holds the proof.
	launch := l.store.launch(&l.record)
	_, _ = os.Remove(launch.lockPath()), os.Remove(launch.receiptPath())
	return l.record.Proof, nil
}

func (l *Lease) end(r *record) error {
	if r.State != Running {
		return nil
	}
	if err := l.store.prove(r); err != nil {
		return r.apply(onFence, err.Error())
	}
	return r.apply(onEmpty, fmt.Sprintf("the tree is empty (%s proof)", r.Proof))
}

// Release gives the claim up. If the last launch has no receipt that counts,
// the claim is fenced instead and the error matches [ErrFenced]. Release
// ignores ctx's cancellation, within the store's own time limits. It may be
// called again, and should be after any other error: the claim is still held.
func (l *Lease) Release(ctx context.Context, reason string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.record.State.held() {
		err := l.change(context.WithoutCancel(ctx), func(r *record) error {
			if err := l.end(r); err != nil || r.State == Fenced {
				return err
			}
			return r.apply(onRelease, reason)
		})
		if err != nil {
			return err
		}
	}
	_ = l.lock.Unlock()
	if l.record.State == Released {
		_ = os.Remove(l.lock.Path()) // Windows could not while it was open
	}
	return fenced(&l.record)
}
