//go:build unix && race

package e2etest_test

import (
	"debug/buildinfo"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// Or go test -race would pass while it watched only the tests.
func TestTheProductHasTheRaceDetector(t *testing.T) {
	info := e2etest.Must(buildinfo.ReadFile(e2etest.New(t).Bin("clawtriage")))
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Errorf("clawtriage was built with %v", info.Settings)
	}
}
