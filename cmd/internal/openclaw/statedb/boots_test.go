package statedb

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestCrashLoop(t *testing.T) {
	// One boot a minute, oldest first: f failed, c crashed or running, s stopped cleanly, m stable
	// in safe mode. A capital had the breaker on, and a dot is a minute with no boot.
	outcomes := map[string]string{"f": "startup_failed", "s": "clean_stop", "m": "safe_mode_stable"}
	for boots, want := range map[string]string{
		"":              "none",
		"sfffs":         "none",
		"sfffF":         "began 1, tripped 4, last 4",
		"cccCCC":        "began 0, tripped 3, last 5",
		"fffFsc":        "began 0, tripped 3, last 3",
		"c.....fffF":    "began 6, tripped 9, last 9",
		"fffFsfffF":     "began 5, tripped 8, last 8",
		"fffM.....f":    "began 0, tripped 3, last 3",
		"fffM.....fffF": "began 9, tripped 12, last 12",
		"fffC.....fffF": "began 9, tripped 12, last 12",
	} {
		var state State
		for minute, letter := range strings.Split(boots, "") {
			if lower := strings.ToLower(letter); letter != "." {
				b := Boot{Started: time.Unix(int64(60*minute), 0), Outcome: outcomes[lower], tripped: letter != lower}
				state.Boots = append([]Boot{b}, state.Boots...)
			}
		}
		got := "none"
		if loop, ok := state.CrashLoop(); ok {
			got = fmt.Sprintf("began %d, tripped %d, last %d", loop.Began.Unix()/60, loop.Tripped.Unix()/60, loop.Last.Unix()/60)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", boots, got, want)
		}
	}
}
