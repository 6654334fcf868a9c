//go:build unix

package e2etest

import (
	"context"
	"io"
	"os"
	"os/exec"

	"github.com/creack/pty"
)

// A Console is a clawtriage whose three streams are a pseudo-terminal that it controls.
type Console struct {
	*Process
	keyboard *os.File
	drained  chan struct{}
}

// StartOnTerminal is start on a terminal. Lines of its output end in CRLF.
func (w *World) StartOnTerminal(args ...string) *Console {
	return w.OnTerminal(w.Bin("clawtriage"), args...)
}

func (w *World) OnTerminal(program string, args ...string) *Console {
	ctx, cancel := context.WithTimeout(w.T.Context(), Patience)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir = w.Env, w.Home()
	screen := Must(os.CreateTemp(w.Fake(""), "screen"))
	c := &Console{
		Process:  &Process{t: w.T, Cmd: cmd, Stdout: screen.Name()},
		keyboard: Must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 500})), drained: make(chan struct{}),
	}
	go func() {
		defer close(c.drained)
		defer screen.Close()
		_, _ = io.Copy(screen, c.keyboard) // ends in EIO
	}()
	w.T.Cleanup(func() { cancel(); _ = cmd.Wait(); _ = c.keyboard.Close() })
	return c
}

// Press types keys: "\r" is Enter and "\x03" is Ctrl-C.
func (c *Console) Press(keys string) { Must(c.keyboard.WriteString(keys)) }

// Wait requires an exit code, and returns all that the terminal showed.
func (c *Console) Wait(want int) string {
	c.t.Helper()
	_ = c.Cmd.Wait() // the exit code tells
	<-c.drained
	return c.Process.Wait(want)
}
