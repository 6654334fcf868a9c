package statedb

import "testing"

func TestAWindowsStartTimeIsInMilliseconds(t *testing.T) {
	const created = "134116992001239999" // 2026-01-01, and 123.9999 ms
	for recorded, want := range map[string]bool{"1767225600123": true, "1767225600124": true, "1767225600126": false, "": false} {
		if isSameMoment(recorded, created) != want {
			t.Errorf("%q: got %t", recorded, !want)
		}
	}
}
