//go:build real && linux

package realtest

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// Invariants 3 and 4, with our home on a tmpfs that fills up.
func TestOwnDiskFull(t *testing.T) {
	h := failedHome(t, fixThenReply...)
	own, config := h.path(".clawtriage"), h.read(".clawtriage/config.json5")
	must(t, syscall.Mount("tmpfs", own, "tmpfs", 0, "size=1m,mode=0700"))
	t.Cleanup(func() { must(t, syscall.Unmount(own, 0)) })
	h.configure(config)
	filler := h.path(".clawtriage/filler")
	leave := func(kib int64) {
		must(t, os.WriteFile(filler, nil, 0o600))
		var fs syscall.Statfs_t
		must(t, syscall.Statfs(own, &fs))
		must(t, os.WriteFile(filler, make([]byte, int64(fs.Bavail)*fs.Bsize-kib<<10), 0o600))
	}
	// Rising levels stop the run at one write after another.
	for _, kib := range []int64{0, 4, 8, 12, 16, 32, 64, 128, 252, 0} {
		leave(kib)
		r := h.clawtriage("once", "--repair", "--grant", "--json") // without --json, only the first run names the trouble
		if r.exit != 1 || !strings.Contains(r.stderr, fmt.Sprintf("the disk that holds %s is full", own)) {
			t.Fatalf("with %d KiB free: %s", kib, r)
		}
		if len(h.model.Requests()) > 0 || len(h.claims()) > 0 {
			t.Fatalf("with %d KiB free, something was launched", kib)
		}
		h.wantOnlyProblem("is full")
		t.Logf("%d KiB: %d incidents\n%s", kib, len(h.incidents()), r.stderr)
	}
	leave(272) // little more than the least that lets a repair start
	h.attempt("repaired", "--grant")
}
