//go:build unix

package e2etest

import (
	"flag"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A test mostly waits for its processes, so more run at once than there are cores. -parallel still overrides it.
func init() {
	const waiting = 4
	if !isRace() {
		testing.Init()
		Must(0, flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+waiting)))
	}
}

func isFull() bool { return os.Getenv("FULL_TESTS") != "" }

// SkipUnlessFull keeps go test ./... quick, by leaving a test to FULL_TESTS=1, which .ci/run sets.
// In a table, the cases that except names always run.
func SkipUnlessFull(t *testing.T, except ...string) {
	t.Helper()
	isThis := func(name string) bool { return strings.HasSuffix(t.Name(), "/"+strings.ReplaceAll(name, " ", "_")) }
	if !isFull() && !slices.ContainsFunc(except, isThis) {
		t.Skip("runs with FULL_TESTS=1")
	}
}
