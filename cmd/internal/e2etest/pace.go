//go:build unix

package e2etest

import (
	"flag"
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

// SkipIfShort leaves a slow test out of go test -short.
// In a table, the cases that except names always run.
func SkipIfShort(t *testing.T, except ...string) {
	t.Helper()
	isThis := func(name string) bool { return strings.HasSuffix(t.Name(), "/"+strings.ReplaceAll(name, " ", "_")) }
	if testing.Short() && !slices.ContainsFunc(except, isThis) {
		t.Skip("too slow for -short")
	}
}
