package claims

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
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
