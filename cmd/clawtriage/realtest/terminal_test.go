//go:build real

package realtest

import (
	"bytes"
	"context"
	"io"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

func TestTriageHandsTheTerminalToPi(t *testing.T) {
	h := newHome(t, modeltest.Step{Shell: `echo "pinned:$OPENCLAW_STATE_DIR"`}, modeltest.Step{Text: "Inspected."})
	h.healthyConfig()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := h.command(ctx, binary, "triage", "--agent", "pi", "--no-export")
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 120})
	must(t, err)
	defer terminal.Close()

	var screen []byte
	for chunk := make([]byte, 4096); !bytes.Contains(screen, []byte("Inspected.")); {
		n, err := terminal.Read(chunk)
		if screen = append(screen, chunk[:n]...); err != nil {
			t.Fatalf("Pi never replied: %v\n%q", err, screen)
		}
	}
	requests := h.model.Requests()
	for _, want := range []string{"OpenClaw", "pinned:" + h.path(stateDir)} {
		if !bytes.Contains(requests[len(requests)-1].Body, []byte(want)) {
			t.Errorf("the model was not told %q", want)
		}
	}
	if held := h.claims(); len(held) != 1 || held[0].State != "running" {
		t.Errorf("claims while Pi runs: %+v", held)
	}

	_, err = terminal.WriteString("\x04") // Ctrl-D quits Pi
	must(t, err)
	rest, _ := io.ReadAll(terminal) // ends in EIO
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%q", err, rest)
	}
	if held := h.claims(); held[0].State != "released" {
		t.Errorf("claims afterwards: %+v", held)
	}
}
