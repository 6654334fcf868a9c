package claims

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"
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

	rewritesHistory bool // settled changed other than at its end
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

// checkStructure ends with bbolt's check. That runs on a goroutine of its own,
// where a memory fault would be fatal, so every key is first looked up here.
func (t *txn) checkStructure() error {
	err := t.checkAllPages()
	if err == nil {
		err = t.bolt.ForEach(func(_ []byte, b *bolt.Bucket) error {
			if b == nil {
				return t.store.damaged("a bucket cannot be found by its name")
			}
			return b.ForEach(func(key, value []byte) error {
				if value == nil || !bytes.Equal(b.Get(key), value) {
					return t.store.damaged("a record cannot be found by its key")
				}
				return nil
			})
		})
	}
	if err != nil {
		return err
	}
	for fault := range t.bolt.Check(bolt.WithKVStringer(lengths{})) {
		if err == nil {
			err = t.store.damaged("%v", fault)
		}
	}
	return err
}

// lengths describes keys and values without reading them: a damaged one may
// reach past the file.
type lengths struct{}

func (lengths) KeyToString(b []byte) string     { return fmt.Sprintf("%d bytes", len(b)) }
func (l lengths) ValueToString(b []byte) string { return l.KeyToString(b) }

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
		if err := remove(t.open, key); err != nil {
			return err
		}
		t.ended = append(t.ended, r.ID)
		bucket, key = t.settled, settledKey(&r.Claim)
		bucket.FillPercent = 1 // its keys grow with time
		if last, _ := bucket.Cursor().Last(); bytes.Compare(key, last) < 0 {
			t.rewritesHistory = true
		}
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

func remove(b *bolt.Bucket, key []byte) error {
	if b.Get(key) == nil {
		return nil
	}
	return errors.Join(b.Delete(key), b.SetSequence(b.Sequence()-1))
}
