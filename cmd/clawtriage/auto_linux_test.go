package main

import (
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

func TestAutoTakesYesOrNoOnATerminal(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]string{"y": "operator approved", "n": "operator denied"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			w.Script(fake.Turn{Say: "AUTOMODE_ESCALATE: warn | may I?"}, fake.Turn{Say: sayComplete})
			c := w.StartOnTerminal("auto", "tidy up")
			w.AwaitOutput(c.Process, "Approve? [y/n]")
			c.Press("\n" + key + "\n") // Enter alone is no answer
			c.Wait(0)
			e2etest.WantText(t, w.Launch(2).Prompt, want)
		})
	}
}
