package claims

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// The yardstick for BenchmarkAcquireRelease, which needs four of these.
func BenchmarkRawFdatasync(b *testing.B) {
	f := must(os.Create(filepath.Join(b.TempDir(), "page")))
	defer func() { ok(f.Close()) }()
	page := make([]byte, 4096)
	for b.Loop() {
		must(f.WriteAt(page, 0))
		ok(syscall.Fdatasync(int(f.Fd())))
	}
}

// The floor under BenchmarkAcquireRelease: bbolt alone, opened for each of two commits.
func BenchmarkRawCommits(b *testing.B) {
	path := filepath.Join(b.TempDir(), "bare.db")
	for b.Loop() {
		for range 2 {
			db := must(bolt.Open(path, 0o600, &bolt.Options{NoStatistics: true}))
			ok(db.Update(func(tx *bolt.Tx) error {
				return must(tx.CreateBucketIfNotExists([]byte("b"))).Put([]byte("k"), make([]byte, 500))
			}))
			ok(db.Close())
		}
	}
}
