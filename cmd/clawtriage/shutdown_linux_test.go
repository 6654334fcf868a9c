package main

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestSIGTERMEndsALockWait(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	for _, pattern := range []string{"queue/lock", "installations/*/intake.lock"} {
		t.Run(filepath.Base(pattern), func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			w.Run("once")
			path := e2etest.Must(filepath.Glob(w.Own(pattern)))[0]
			defer e2etest.Must(osutil.WaitLock(t.Context(), path)).Unlock()
			// A waiter has the file open for too short a time to be seen, so its opens are counted.
			opens := e2etest.Must(syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK))
			defer syscall.Close(opens)
			e2etest.Must(syscall.InotifyAddWatch(opens, path, syscall.IN_OPEN))
			p := w.Start("once")
			tries := 0
			w.Await("a second try of the lock", func() bool {
				if n, _ := syscall.Read(opens, make([]byte, syscall.SizeofInotifyEvent)); n > 0 {
					tries++
				}
				return tries == 2
			})
			p.Signal(syscall.SIGTERM)
			e2etest.WantText(t, p.Wait(1), "interrupted")
		})
	}
}
