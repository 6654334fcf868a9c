package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestSIGTERMEndsALockWait(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"queue/lock", "installations/*/intake.lock"} {
		t.Run(filepath.Base(pattern), func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			w.Run("once")
			path := e2etest.Must(filepath.Glob(w.Own(pattern)))[0]
			defer e2etest.Must(osutil.WaitLock(t.Context(), path)).Unlock()
			p := w.Start("once")
			w.Await("the wait for the lock", func() bool {
				files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Cmd.Process.Pid))
				for _, file := range files {
					if target, _ := os.Readlink(file); target == osutil.Resolve(path) {
						return true
					}
				}
				return false
			})
			p.Signal(syscall.SIGTERM)
			e2etest.WantText(t, p.Wait(1), "interrupted")
		})
	}
}
