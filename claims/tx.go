package claims

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Settled claims are dropped only when both limits are passed.
const (
	keepSettled = 1000
	keepFor     = 24 * time.Hour
)

var (
	metaBucket    = []byte("meta")
	openBucket    = []byte("open")
	settledBucket = []byte("settled")
	formatKey     = []byte("format")
)

// A txn reads and writes records. Each bucket's sequence counts its records.
type txn struct {
	store         *Store
	bolt          *bolt.Tx
	open, settled *bolt.Bucket
	dirty         bool
	ended         []ID // claims settled here, whose files go after the commit
}

func initialize(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, openBucket, settledBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, seal(formatKey, fmt.Appendf(nil, `{"version":%d}`, version)))
}

func (s *Store) newTxn(tx *bolt.Tx) (*txn, error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return nil, s.damaged("it has no format record")
	}
	if err := unseal(formatKey, meta.Get(formatKey), new(format)); errors.Is(err, ErrNewer) {
		return nil, err
	} else if err != nil {
		return nil, s.damaged("its format record is bad: %v", err)
	}
	t := &txn{store: s, bolt: tx, open: tx.Bucket(openBucket), settled: tx.Bucket(settledBucket)}
	if t.open == nil || t.settled == nil {
		return nil, s.damaged("a bucket is missing")
	}
	return t, nil
}

func (t *txn) openRecords() ([]record, error) {
	var records []record
	err := t.open.ForEach(func(key, value []byte) error {
		if len(key) != idLength {
			return t.store.damaged("a key has the wrong length")
		}
		r, err := decode(ID(key), key, value, Malformed)
		records = append(records, r)
		return err
	})
	if want := t.open.Sequence(); err == nil && uint64(len(records)) != want {
		err = t.store.damaged("it holds %d open claims and should hold %d", len(records), want)
	}
	return records, err
}

func (t *txn) settledSince(since time.Time) ([]record, error) {
	var records []record
	c := t.settled.Cursor()
	for key, value := c.Seek(stamp(since)); key != nil; key, value = c.Next() {
		if len(key) != stampSize+idLength {
			return nil, t.store.damaged("a key has the wrong length")
		}
		r, err := decode(ID(key[stampSize:]), key, value, Unreadable)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

// put stores an open claim, or moves one that has just settled.
func (t *txn) put(r record) error {
	t.dirty = true
	bucket, key := t.open, []byte(r.ID)
	if !r.State.Open() {
		if err := errors.Join(remove(t.open, key), t.prune()); err != nil {
			return err
		}
		t.ended = append(t.ended, r.ID)
		bucket, key = t.settled, settledKey(&r.Claim)
	}
	value, err := r.encode(key)
	if err != nil {
		return err
	}
	if bucket.Get(key) == nil {
		if _, err := bucket.NextSequence(); err != nil {
			return err
		}
	}
	return bucket.Put(key, value)
}

// prune makes room for one more settled claim.
func (t *txn) prune() error {
	cutoff := stamp(time.Now().Add(-keepFor))
	for t.settled.Sequence() >= keepSettled {
		key, _ := t.settled.Cursor().First()
		if key == nil || bytes.Compare(key, cutoff) >= 0 {
			break
		}
		if err := remove(t.settled, key); err != nil {
			return err
		}
	}
	return nil
}

func remove(b *bolt.Bucket, key []byte) error {
	if b.Get(key) == nil {
		return nil
	}
	return errors.Join(b.Delete(key), b.SetSequence(b.Sequence()-1))
}
