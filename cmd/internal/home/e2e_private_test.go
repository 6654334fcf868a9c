//go:build unix

package home_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if got := e2etest.Must(os.Stat(path)).Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

// openHome makes the home and its config as mkdir and an editor do.
func openHome(w *e2etest.World) {
	w.Configure(map[string]any{"retention.days": 30})
	e2etest.Must(0, os.Chmod(w.Own(), 0o755))
	e2etest.Must(0, os.Chmod(w.Own("config.json5"), 0o644))
}

func TestTheHomeAndItsConfigBecomeOwnerOnly(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	for _, command := range [][]string{{"once"}, {"debug", "check"}} {
		openHome(w)
		w.Run(command...)
		wantMode(t, w.Own(), 0o700)
		wantMode(t, w.Own("config.json5"), 0o600)
	}

	openHome(w)
	e2etest.Must(0, os.Rename(w.Own(), w.Home("moved")))
	e2etest.Must(0, os.Symlink(w.Home("moved"), w.Own()))
	e2etest.Must(0, os.Rename(w.Own("config.json5"), w.Home("dotfile")))
	e2etest.Must(0, os.Symlink(w.Home("dotfile"), w.Own("config.json5")))
	w.Run("status")
	wantMode(t, w.Home("moved"), 0o700)
	if os.Geteuid() != 0 {
		wantMode(t, w.Home("dotfile"), 0o600)
	}
}

func TestAFolderThatOthersUseIsNotClosed(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Must(0, os.Chmod(w.Home(), 0o755))
	e2etest.Must(0, os.Chmod(w.Temp(), fs.ModeSticky|0o777))
	for dir, mode := range map[string]fs.FileMode{w.Home(): 0o755, w.Temp(): 0o777} {
		w.Env = w.Env.With("CLAWTRIAGE_HOME", dir)
		w.Run("status")
		wantMode(t, dir, mode)
	}
}

func TestRootShutsNoUserOut(t *testing.T) {
	t.Parallel()
	needRoot(t)
	w := e2etest.New(t)
	openHome(w)
	giveAway(w)
	e2etest.Must(0, os.Chown(w.Own("config.json5"), 0, 0))
	w.Run("status")
	wantMode(t, w.Own(), 0o755)
	wantMode(t, w.Own("config.json5"), 0o644)
}
