//go:build unix

package e2etest

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// Script says what the agents' runs do, from the first. A run with no script only replies.
func (w *World) Script(turns ...fake.Turn) {
	for i, script := range turns {
		fake.WriteJSON(w.TurnFile(i+1, "script"), script)
	}
}

// Launch waits until the nth run of an agent has its children, and describes it.
func (w *World) Launch(n int) (l fake.Launch) {
	w.T.Helper()
	w.Await(fmt.Sprint("agent run ", n), func() bool { return Exists(w.TurnFile(n, "launch")) })
	Must(0, json.Unmarshal([]byte(Read(w.TurnFile(n, "launch"))), &l))
	return l
}

// Release lets the nth run go on from Block.
func (w *World) Release(n int) { Write(w.TurnFile(n, "release"), "") }

// WantLaunches requires the number of agent runs so far.
func (w *World) WantLaunches(want int) {
	w.T.Helper()
	if got := w.Launches(); got != want {
		w.T.Fatalf("agents were launched %d times, want %d\n%s", got, want, w.Run("status"))
	}
}

// ScriptOthers says what an agent's run does if it has no script of its own.
func (w *World) ScriptOthers(script fake.Turn) { fake.WriteJSON(w.Fake("other-turns"), script) }

// Launches counts the agent runs so far.
func (w *World) Launches() int { return len(Must(filepath.Glob(w.Fake("turn-*.taken")))) }
