package repair_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

const question = "Repair now?"

// Invariant 6.
func TestWhoeverIsAtTheTerminalIsAskedAboutTheAgent(t *testing.T) {
	t.Parallel()
	answer := func(w *e2etest.World, keys string, flags ...string) {
		c := w.StartOnTerminal(append([]string{"once", "--repair"}, flags...)...)
		w.AwaitOutput(c.Process, question)
		c.Press(keys)
		if out := c.Wait(0); strings.Count(out, question) != 1 {
			w.T.Errorf("it asked again:\n%s", out)
		}
	}
	for name, test := range map[string]func(*e2etest.World){
		"yes": func(w *e2etest.World) {
			answer(w, "y\n")
			w.Want(incident.Repaired, 1)
		},
		"no, which stands": func(w *e2etest.World) {
			answer(w, "n\n")
			w.Run("once", "--repair")
			w.Want(incident.HandedOff, 0, "you declined the repair")
			w.WantChanges()
		},
		"no, after the remedies": func(w *e2etest.World) {
			answer(w, "n\n", "--restore")
			w.Want(incident.Unrepaired, 1, "ran openclaw doctor --fix", "you declined the agent")
			w.WantLaunches(0)
		},
		"there is no agent to ask about": func(w *e2etest.World) {
			w.Uninstall("claude", "codex")
			w.StartOnTerminal("once", "--repair").Wait(0)
			w.Want(incident.Unrepaired, 1, "ran openclaw doctor --fix", "no coding agent")
		},
		"they asked for it": func(w *e2etest.World) {
			if out := w.StartOnTerminal("once").Wait(0); strings.Contains(out, question) {
				w.T.Error("it asked without --repair")
			}
			e2etest.Must(incident.Open(e2etest.Must(home.Open(w.Env))).RequestRepair(w.Newest().ID, incident.Request{By: "a button"}))
			if out := w.StartOnTerminal("once", "--repair").Wait(0); strings.Contains(out, question) {
				w.T.Error("it asked")
			}
			w.Want(incident.Repaired, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(e2etest.NewBroken(t, fake.Turn{Fix: true}))
		})
	}
}

// Invariants 1 and 9.
func TestNoAttemptBeginsWithoutItsSafeguards(t *testing.T) {
	t.Parallel()
	for reason, block := range map[string]func(*e2etest.World) string{
		"the config could not be copied first": func(w *e2etest.World) string {
			return filepath.Join(filepath.Dir(w.Newest().PromptPath), "openclaw.before-1.json")
		},
		"a second repair could not be ruled out": func(w *e2etest.World) string { return w.State(".clawtriage/homes.json") },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			w.Run("once")
			e2etest.Write(filepath.Join(block(w), "in the way"), "")
			w.Run("once", "--repair")
			w.Want(incident.HandedOff, 0, reason)
			w.WantChanges()
		})
	}
}
