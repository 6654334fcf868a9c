//go:build !race

// The race detector empties sync.Pool at random, so regexp allocates afresh and the count says nothing.

package cause

import (
	"runtime"
	"strings"
	"testing"
)

func TestManyShortLinesTakeLittleMemory(t *testing.T) {
	text := strings.Repeat("no way\n", 5000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Explain([]Source{{Text: text}}, Install{})
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 16<<20 {
		t.Errorf("took %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}
