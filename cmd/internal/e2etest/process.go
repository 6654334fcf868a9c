//go:build unix

package e2etest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
)

// A Process is a running clawtriage. It is killed if it outlasts the test.
type Process struct {
	t              testing.TB
	Cmd            *exec.Cmd
	Stdout, Stderr string // files, which a test may read at any time
}

// Start runs clawtriage, and does not wait for it.
func (w *World) Start(args ...string) *Process {
	ctx, cancel := context.WithTimeout(w.T.Context(), Patience)
	cmd := exec.CommandContext(ctx, w.Bin("clawtriage"), args...)
	stdout, stderr := Must(os.CreateTemp(w.Fake(""), "stdout")), Must(os.CreateTemp(w.Fake(""), "stderr"))
	defer stdout.Close()
	defer stderr.Close()
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = w.Env, w.Home(), stdout, stderr
	Must(0, cmd.Start())
	w.T.Cleanup(func() { cancel(); _ = cmd.Wait() })
	return &Process{t: w.T, Cmd: cmd, Stdout: stdout.Name(), Stderr: stderr.Name()}
}

func (p *Process) Signal(sig os.Signal) { Must(0, p.Cmd.Process.Signal(sig)) }

// Output is stdout so far, then stderr.
func (p *Process) Output() string { return Read(p.Stdout) + Read(p.Stderr) }

// Wait requires an exit code, which is -1 after a kill, and returns the output.
func (p *Process) Wait(want int) string {
	p.t.Helper()
	_ = p.Cmd.Wait() // the exit code tells
	if got := p.Cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("%q exited %d, want %d\n%s", p.Cmd.Args[1:], got, want, p.Output())
	}
	return p.Output()
}

// Run requires success, and returns the output.
func (w *World) Run(args ...string) string {
	w.T.Helper()
	return w.Start(args...).Wait(0)
}

// Quiet requires a run to have nothing to say.
func (w *World) Quiet(args ...string) {
	w.T.Helper()
	if out := w.Run(args...); out != "" {
		w.T.Fatalf("%q printed:\n%s", args, out)
	}
}

// Decode runs a command with --json.
func (w *World) Decode(into any, args ...string) {
	w.T.Helper()
	p := w.Start(append(args, "--json")...)
	p.Wait(0)
	Must(0, json.Unmarshal([]byte(Read(p.Stdout)), into))
}

// AwaitOutput waits until p has printed text.
func (w *World) AwaitOutput(p *Process, text string) {
	w.T.Helper()
	w.Await(text, func() bool { return strings.Contains(p.Output(), text) })
}

// Gone reports whether all of the processes are dead.
func Gone(processes ...boot.Instance) bool {
	return !slices.ContainsFunc(processes, func(p boot.Instance) bool {
		liveness, _ := p.Liveness()
		return liveness != boot.Dead
	})
}
