//go:build unix

package intake_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// onlyArtifact returns the world's one artifact, in a folder that has long been unchanged.
func onlyArtifact(w *e2etest.World) string {
	earlier := time.Now().Add(-time.Hour)
	e2etest.Must(0, os.Chtimes(w.State("logs/support"), earlier, earlier))
	return e2etest.Must(filepath.Glob(w.State("logs/support", "*.json")))[0]
}

func wantIncidents(w *e2etest.World, n int) {
	w.T.Helper()
	if all := w.Incidents(); len(all) != n {
		w.T.Fatalf("want %d incidents: %+v", n, all)
	}
}

func TestUnreadableArtifactIsReadOnceItCanBe(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	path, program := onlyArtifact(w), []string{w.Bin("clawtriage")}
	lock, unlock := func() error { return os.Chmod(path, 0) }, func() error { return os.Chmod(path, 0o600) }
	if os.Geteuid() == 0 {
		// Root reads any file unless it gives that right up. In return, only the owner needs to change.
		limited := []string{"--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"}
		if err := exec.Command("setpriv", append(limited, "true")...).Run(); err != nil {
			t.Skipf("root needs setpriv for this: %v", err)
		}
		lock, unlock = func() error { return os.Chown(path, 4242, -1) }, func() error { return os.Chown(path, 0, -1) }
		program = slices.Concat([]string{"setpriv"}, limited, program)
	}
	run := func(want int, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program[0], slices.Concat(program[1:], args)...)
		cmd.Env, cmd.Dir = w.Env, w.Home()
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != want {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	e2etest.Must(0, os.Chmod(path, 0o600))
	e2etest.Must(0, lock())
	run(0, "once")
	w.Want(incident.Rejected, 0, "permission denied")
	e2etest.WantText(t, run(1, "debug", "check"), filepath.Base(path), "make it readable")

	e2etest.Must(0, unlock())
	run(0, "debug", "check")
	run(0, "once")
	wantIncidents(w, 1)
	w.Want(incident.HandedOff, 0)
}

func TestEmptyArtifactIsRejectedUntilItIsFilled(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	path, bot := onlyArtifact(w), w.Telegram()
	record := e2etest.Read(path)
	rewrite := func(text string, age time.Duration) {
		e2etest.Must(0, os.WriteFile(path, []byte(text), 0o600))
		e2etest.Must(0, os.Chtimes(path, time.Now().Add(-age), time.Now().Add(-age)))
		w.Run("once")
	}
	rewrite("", 0)
	wantIncidents(w, 0)
	rewrite("", time.Minute)
	w.Want(incident.Rejected, 0, "empty")
	rewrite("{nope}", time.Minute)
	w.Want(incident.Rejected, 0, "invalid JSON")
	rewrite(record, 0)
	e2etest.WantAlerts(t, bot, "empty", "config")
	wantIncidents(w, 1)
	w.Want(incident.HandedOff, 0)
}

func TestSettledIncidentSupersedesNothingSeenLater(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	dismissed := w.Captured("source-unreachable")
	w.Fail(dismissed)
	w.Run("once")
	w.Run("dismiss", string(w.Newest().ID))

	w.AddToConfig(fake.BadKey)
	w.FailAt(w.Captured("invalid-config"), time.Now().Add(-10*time.Minute))
	w.Fail(dismissed) // a late copy does not give it the right back
	w.Run("once")
	wantIncidents(w, 2)
	if got := w.Incidents()[1]; got.State != incident.HandedOff || got.Cause != cause.InvalidConfig {
		t.Errorf("%+v", got)
	}
}

func TestAnotherUpdateDuringAnAttemptIsItsOwnIncident(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	bot := w.Telegram()
	p := w.Start("once", "--repair")
	w.Launch(1)
	first := w.Newest().ID
	// This is what an agent's `openclaw update repair` leaves when it fails.
	finalize := []openclawtest.Step{{Name: "finalize:doctor", Stderr: "Doctor failed"}}
	soon := time.Now().Add(time.Millisecond) // the ledger rounds down
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{Reason: "doctor-failed", Steps: finalize, Time: soon})
	other := w.Captured("source-unreachable")
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{ID: other.Result.RunID, Target: "2026.9.8", Time: soon})
	w.Fail(other)
	w.Release(1)
	p.Wait(0)
	w.Run("once", "--repair")

	wantIncidents(w, 2)
	w.Want(incident.HandedOff, 0, "the update to 2026.9.8 did not complete")
	w.AwaitMessage(bot, "2026.9.8")
	e2etest.WantText(t, w.Run("show", string(first)), "repaired", "joined by", "doctor-failed")
	w.WantLaunches(1)
}

func TestMovedStateFolderIsTheSameInstallation(t *testing.T) {
	t.Parallel()
	move := func(from, to string) {
		e2etest.Must(0, os.Rename(from, to))
		e2etest.Must(0, os.Symlink(to, from))
	}
	attempted := func(t *testing.T, prepare func(*e2etest.World)) (*e2etest.World, string) {
		t.Parallel()
		w := e2etest.NewBroken(t)
		prepare(w)
		w.Run("once", "--repair")
		id := string(w.Want(incident.Unrepaired, 1).ID)
		w.Run("dismiss", id)
		return w, id
	}
	wantSame := func(w *e2etest.World, flags ...string) {
		w.T.Helper()
		w.Quiet(append([]string{"once", "--repair"}, flags...)...)
		w.WantLaunches(1)
		w.Want(incident.Dismissed, 1)
	}
	t.Run("by either path", func(t *testing.T) {
		// The first name is neither the default nor the one that selects it later.
		w, id := attempted(t, func(w *e2etest.World) { move(w.State(), w.Home("first")) })
		move(w.Home("first"), w.Home("second"))
		wantSame(w, "--state-dir", w.Home("second"))
		wantSame(w)
		w.Run("retry", id)
		w.Run("once", "--repair")
		w.Want(incident.Unrepaired, 2)
		if all := w.Claims(); all[0].Installation != all[len(all)-1].Installation {
			t.Errorf("the claims name two installations: %+v", all)
		}
	})
	t.Run("from a release that recorded no name", func(t *testing.T) {
		w, _ := attempted(t, func(*e2etest.World) {})
		for _, name := range e2etest.Must(filepath.Glob(w.Own("installations", "*", "name"))) {
			e2etest.Must(0, os.Remove(name))
		}
		move(w.State(), w.Home("moved"))
		wantSame(w, "--state-dir", w.Home("moved"))
		wantSame(w)
	})
	t.Run("a copy is another", func(t *testing.T) {
		w, _ := attempted(t, func(*e2etest.World) {})
		e2etest.Must(0, os.CopyFS(w.Home("copy"), os.DirFS(w.State())))
		e2etest.WantText(t, w.Run("once", "--state-dir", w.Home("copy")), "invalid-config")
		w.Want(incident.Dismissed, 1)
	})
}
