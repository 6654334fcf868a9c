package intake_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

func TestARunThatCannotPrintHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	var pipe [2]int
	e2etest.Must(0, syscall.Pipe2(pipe[:], syscall.O_CLOEXEC|syscall.O_NONBLOCK))
	for err := error(nil); err == nil; {
		_, err = syscall.Write(pipe[1], make([]byte, os.Getpagesize()))
	}
	e2etest.Must(0, syscall.SetNonblock(pipe[1], false))
	full := os.NewFile(uintptr(pipe[1]), "full")
	blocked := exec.CommandContext(t.Context(), w.Bin("clawtriage"), "once")
	blocked.Env, blocked.Stdout, blocked.Stderr = w.Env, full, full
	e2etest.Must(0, blocked.Start())
	t.Cleanup(func() { _, _, _ = blocked.Wait(), full.Close(), syscall.Close(pipe[0]) })
	w.Await("the first incident", func() bool { return len(e2etest.Must(filepath.Glob(w.Own("queue/open/*.json")))) > 0 })

	w.Fail(w.Captured("node-unsupported"))
	e2etest.WantText(t, w.Run("once"), "node-unsupported")
}
