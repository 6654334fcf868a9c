package main

import "testing"

func TestAutoTakesYesOrNoOnATerminal(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]string{"y": "operator approved", "n": "operator denied"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.script(turn{Say: "AUTOMODE_ESCALATE: warn | may I?"}, turn{Say: sayComplete})
			c := w.startOnTerminal("auto", "tidy up")
			w.awaitOutput(c.process, "Approve? [y/n]")
			c.press("\n" + key + "\n") // Enter alone is no answer
			c.wait(0)
			wantText(t, w.launch(2).Prompt, want)
		})
	}
}
