package claims

import (
	"bytes"
	"os"
	"testing"
	"time"
)

// A commit that replaced a page of a wrong length would free others with it, which Check then finds.
func TestNoCommitBelievesAWrongPageLength(t *testing.T) {
	for name, commit := range map[string]func(*Store, []Claim) error{
		"a claim and its release": func(s *Store, _ []Claim) error {
			lease, err := s.Acquire(ctx, Request{Installation: "another"})
			if err != nil {
				return err
			}
			return lease.Release(ctx, "done")
		},
		"a claim that settled earlier": func(s *Store, all []Claim) error {
			return s.update(ctx, func(t *txn) error {
				r := must(t.settledSince(time.Time{}))[len(all)/2]
				r.ID = ID(randomHex(idLength))
				return t.put(r)
			})
		},
		"pruning": func(s *Store, all []Claim) error { return s.Prune(ctx, []ID{all[len(all)/2].ID}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := Open(dirForDamage(t), Options{})
			for range 12 { // enough for each bucket to have a branch page
				acquire(t, s, Request{Installation: randomHex(idLength)})
			}
			settle(s, 40, 0)
			all, sound, page := must(s.List(ctx, time.Time{})), must(os.ReadFile(s.dbPath())), os.Getpagesize()
			const lengthByte = 13 // the second: this flip adds 256 pages
			refused := 0
			for at := firstDataPage * page; at < len(sound); at += page {
				if bytes.Equal(sound[at:at+page], make([]byte, page)) {
					continue
				}
				data := bytes.Clone(sound)
				data[at+lengthByte] ^= 1
				ok(os.WriteFile(s.dbPath(), data, 0o600))
				ok(os.RemoveAll(s.witnessPath()))
				if err := commit(s, all); err != nil {
					wantError(t, err, "runs past its end") // and not a panic of bbolt's
					refused++
					continue
				}
				rewrite(s, func(b []byte) []byte {
					if bytes.Equal(b[at:at+page], data[at:at+page]) {
						b[at+lengthByte] ^= 1
					}
					return b
				})
				if err := s.Check(ctx); err != nil {
					t.Fatalf("page %d, once mended: %v", at/page, err)
				}
			}
			if refused == 0 {
				t.Error("no commit was refused")
			}
		})
	}
}
