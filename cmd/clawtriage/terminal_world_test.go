//go:build unix

package main

import (
	"context"
	"io"
	"os"
	"os/exec"

	"github.com/creack/pty"
)

// A console is a clawtriage whose three streams are a pseudo-terminal that it controls.
type console struct {
	*process
	keyboard *os.File
	drained  chan struct{}
}

// startOnTerminal is start on a terminal. Lines of its output end in CRLF.
func (w *world) startOnTerminal(args ...string) *console {
	return w.onTerminal(w.bin("clawtriage"), args...)
}

func (w *world) onTerminal(program string, args ...string) *console {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir = w.env, w.home()
	screen := must(os.CreateTemp(w.fake(""), "screen"))
	c := &console{
		process:  &process{t: w.t, cmd: cmd, stdout: screen.Name()},
		keyboard: must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 500})), drained: make(chan struct{}),
	}
	go func() {
		defer close(c.drained)
		defer screen.Close()
		_, _ = io.Copy(screen, c.keyboard) // ends in EIO
	}()
	w.t.Cleanup(func() { cancel(); _ = cmd.Wait(); _ = c.keyboard.Close() })
	return c
}

// press types keys: "\r" is Enter and "\x03" is Ctrl-C.
func (c *console) press(keys string) { must(c.keyboard.WriteString(keys)) }

// wait requires an exit code, and returns all that the terminal showed.
func (c *console) wait(want int) string {
	c.t.Helper()
	_ = c.cmd.Wait() // the exit code tells
	<-c.drained
	return c.process.wait(want)
}
