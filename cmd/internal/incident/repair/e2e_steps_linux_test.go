package repair_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func wantNoStart(w *e2etest.World) {
	w.T.Helper()
	if slices.ContainsFunc(w.Changes(), func(c fake.Change) bool { return c.Command == "systemctl start" }) {
		w.T.Fatalf("the Gateway was started\n%s", w.Run("status"))
	}
}

// Invariant 9. The stop that this leaves is ours, so it does not keep a later restore from starting the Gateway.
func TestARepairStartsNoOldCodeOnNewerState(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	failUpdate(w, func(w *e2etest.World) {
		execSQL(w, "PRAGMA user_version = 19")
		breakages["chunk missing"].damage(w)
	})
	e2etest.Write(w.Fake("service"), "activating")
	w.Run("once", "--restore")
	wantNoStart(w)
	w.Want(incident.Unrepaired, 1, "1 file of the package", "has schema 19")

	w.Run("restore", "--state", "--yes")
	w.WantServing(fake.Installed, "before")
}

// Invariant 9.
func TestAServiceThatRunsOldCodeDoesNotComeBack(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	newer := w.Home("new/lib/node_modules/openclaw")
	e2etest.Must(0, os.CopyFS(newer, os.DirFS(w.Pkg())))
	raise := strings.NewReplacer(fake.Installed, nextVersion, `"state":18`, `"state":19`)
	e2etest.Write(newer+"/package.json", raise.Replace(e2etest.Read(w.Pkg("package.json"))))
	w.Uninstall("openclaw")
	e2etest.Must(0, os.Symlink(newer+"/openclaw.mjs", w.Bin("openclaw")))
	unit := strings.Replace(e2etest.Read(w.Home(e2etest.UnitFile)), w.Pkg(), newer, 1)
	e2etest.Write(w.Home(e2etest.UnitFile), unit)
	execSQL(w, "PRAGMA user_version = 19")

	said := w.Start("restore", "--only", "service", "--yes").Wait(1)
	wantUntouched(w)
	e2etest.WantText(t, said, fake.Installed, "has schema 19")
}

// Invariant 9.
func TestDoctorEmptiesNoConfigWithoutRestoreEither(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Uninstall("claude", "codex")
	w.AddToConfig(tokenLine + fake.StaleKey + fake.BadKey + logging)
	before := e2etest.Read(w.Config())
	e2etest.Write(w.Fake("doctor-empties"), "")
	w.Fail(w.Captured("invalid-config"))
	w.Run("once", "--repair")
	if after := e2etest.Read(w.Config()); after != before {
		t.Fatalf("the config is now %q", after)
	}
	w.Want(incident.Unrepaired, 1, "dropped much of the config")
}

// outdateConfig installs a version that has retired a key of the snapshot's.
func outdateConfig(w *e2etest.World) {
	w.AddToConfig(fake.RetiredKey)
	w.Run("once", "--restore")
	failUpdate(w, func(w *e2etest.World) { w.Install(nextVersion) })
}

// Invariant 9.
func TestWhatDoctorChangedCanBeUndone(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	outdateConfig(w)
	before := e2etest.Read(w.Config())
	e2etest.WantText(t, w.Run("once", "--restore"), "ran openclaw doctor --fix", "To undo it: clawtriage restore --undo")
	e2etest.WantText(t, w.Run("restore", "--undo", "--yes"), "undid what openclaw doctor --fix")
	if after := e2etest.Read(w.Config()); after != before {
		t.Errorf("the config is %q, and was %q", after, before)
	}
}

// interruptGuess ends a run once it has put the config back on a guess, and has started the Gateway on that.
func interruptGuess(w *e2etest.World, edit string, how syscall.Signal) {
	e2etest.Must(0, os.Mkdir(w.Fake("bin"), 0o700))
	e2etest.Must(0, os.Rename(w.Bin("systemctl"), w.Fake("bin/systemctl")))
	w.StandIn("systemctl", `[ "$2" = start ] && [ ! -e "$F/hung" ] && ! grep -qF -- '`+strings.TrimSpace(edit)+`' '`+w.Config()+
		`' && printf %s --version >"$F/hang"; exec "$F/bin/systemctl" "$@"`)
	p := w.Start("once", "--restore")
	w.Await("the checks after the guess", func() bool { return e2etest.Exists(w.Fake("hung")) })
	p.Signal(how)
	_ = p.Cmd.Wait() // it ends in either way
	e2etest.Must(0, os.Remove(w.Fake("hang")))
}

// Invariants 5 and 11.
func TestAGuessThatDidNotHelpIsUndoneByALaterRun(t *testing.T) {
	t.Parallel()
	const edit = "  meant: true,\n"
	for _, how := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(how.String(), func(t *testing.T) {
			t.Parallel()
			w := withSnapshot(t)
			failUpdate(w, func(w *e2etest.World) { w.AddToConfig(edit); e2etest.Write(w.Fake("cannot-start"), "") })
			interruptGuess(w, edit, how)

			e2etest.Must(0, os.Remove(w.Fake("cannot-start"))) // the host's fault passes
			w.StartGateway()
			w.Run("once", "--restore")
			e2etest.WantText(t, e2etest.Read(w.Config()), edit)
			if w.WantServing(fake.Installed, "before"); w.Newest().State == incident.Repaired {
				t.Errorf("it takes the credit: %s", w.Newest().Reason)
			}
		})
	}
}

// Invariant 5.
func TestWhatWorkedBeforeMustWorkAfterAnyChange(t *testing.T) {
	t.Parallel()
	for name, mend := range map[string]func(*e2etest.World) string{
		"a repair": func(w *e2etest.World) string {
			w.Run("once", "--restore")
			w.Want(incident.Unrepaired, 1, "failing checks: plugins")
			return w.Run("show", string(w.Newest().ID))
		},
		"a restore": func(w *e2etest.World) string { return w.Start("restore", "--yes").Wait(1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := withSnapshot(t)
			w.Publish(fake.Release{Version: fake.Installed, Breaks: "weather"})
			failUpdate(w, breakages["chunk missing"].damage)
			e2etest.WantText(t, mend(w), "worked before, and no longer do: plugin weather")
		})
	}
}
