package setup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// The lock is real, and the clock is not.
func TestAWaitForALockEndsAndNamesTheHolder(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Run("once")
	h, in := e2etest.Must(home.Open(w.Env)), e2etest.Must(openclaw.Select(openclaw.Selector{}, w.Env))
	path := filepath.Join(h.InstallationDir(in), "intake.lock")
	defer e2etest.Must(osutil.WaitLock(t.Context(), path)).Unlock()

	for name, wait := range map[string]func(*testing.T) any{
		"intake": func(t *testing.T) any {
			_, err := intake.Intake{Home: h, Tell: func(event.Item) {}}.Run(t.Context(), in)
			return err
		},
		"both checks": func(t *testing.T) any { return setup.CheckHome(t.Context(), setup.Target{Home: h, In: in}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			e2etest.WantText(t, fmt.Sprint(wait(t)), path, fmt.Sprintf("process %d holds", os.Getpid()))
			if waited := time.Since(began); waited > 30*time.Second {
				t.Errorf("%s waited %s", name, waited)
			}
		})
	}
}
