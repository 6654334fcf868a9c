//go:build unix

package e2etest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/clawtriage/clawtriage/claims"
)

// Claims are newest first.
func (w *World) Claims() []claims.Claim {
	w.T.Helper()
	var list struct{ Claims []claims.Claim }
	w.Decode(&list, "debug", "claims")
	return list.Claims
}

// WantClaim requires the state of the newest claim, and sound stores.
func (w *World) WantClaim(state claims.State) claims.Claim {
	w.T.Helper()
	w.Run("debug", "check")
	got := append(w.Claims(), claims.Claim{})[0]
	if got.State != state {
		w.T.Fatalf("the claim is %s, want %s\n%s", cmp.Or(got.State, "missing"), state, w.Run("debug", "claims"))
	}
	return got
}

// RewriteClaims edits the stored records of a bucket, and gives them valid checksums.
func (w *World) RewriteClaims(bucket string, edit func(key, body []byte) (newKey, newBody []byte)) {
	db := Must(bolt.Open(w.Own("claims.db"), 0o600, &bolt.Options{NoSync: true}))
	defer db.Close()
	Must(0, db.Update(func(tx *bolt.Tx) error {
		b, records := tx.Bucket([]byte(bucket)), map[string][]byte{}
		Must(0, b.ForEach(func(key, value []byte) error { records[string(key)] = bytes.Clone(value); return nil }))
		for old, value := range records {
			key, body := edit([]byte(old), value[crc32.Size:])
			Must(0, b.Delete([]byte(old)))
			Must(0, b.Put(key, append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(slices.Concat(key, body))), body...)))
		}
		return nil
	}))
}
