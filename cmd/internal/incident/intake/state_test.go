package intake

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	oc "github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

var (
	noSpaceSteps = []oc.Step{{Name: "package-install", Stderr: noSpace}}
	// dead is our own PID with another start time, as after PID reuse.
	dead = oc.Process{PID: os.Getpid(), Start: "1"}
)

// touchState makes a change visible that fell within one tick of the file clock.
func (w *world) touchState() { w.must(os.Chtimes(w.in.StatePath(), time.Now(), time.Now())) }

func TestLedgerNoticeAndArtifactAreOneIncident(t *testing.T) {
	t.Parallel()
	for _, run := range []string{"r", ""} { // older releases write no run id
		w := newWorld(t)
		self, err := boot.Self()
		w.must(err)
		oc.WriteRun(t, w.in.StateDir, oc.Run{Status: "succeeded"})
		oc.WriteRun(t, w.in.StateDir, oc.Run{Status: "skipped", Reason: "dry-run"})
		oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "r", Status: "running", Driver: oc.Process{PID: self.PID, Start: self.Start}})
		w.quiet(0)
		oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "r", Reason: "novel-reason", Target: "2026.9.7", Steps: noSpaceSteps})
		oc.WriteNotice(t, w.in.StateDir, oc.Notice{RunID: run, Reason: "novel-reason"})
		w.touchState()
		if inc := w.run(1)[0]; inc.Diagnosis.Cause != cause.DiskFull || inc.Target != "2026.9.7" {
			t.Errorf("%+v", inc)
		}
		w.artifact("a", record(run, "from the artifact", noSpace), 0)
		if inc := w.quiet(1)[0]; len(inc.Sources) != 3 || inc.Failure.Error != "from the artifact" {
			t.Errorf("%+v", inc)
		}
	}
}

func TestRunThatNeverStartedSupersedesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "killed", Status: "running", Driver: dead, Time: ago(time.Hour)})
	oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "second", Status: "running", Phase: "requested", Driver: dead, Time: ago(time.Minute)})
	killed := w.run(2)[1]
	if killed.State != incident.Queued || killed.Diagnosis.Cause != cause.AbandonedRun {
		t.Errorf("%+v", killed)
	}
	// OpenClaw closes the row later.
	oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "second", Reason: "abandoned"})
	w.touchState()
	w.quiet(2)
	if view, err := Look(w.Home, w.in); err != nil || view.Newest.ID != killed.ID {
		t.Errorf("%+v, %v", view, err)
	}
}

func TestCrashLoopIsOneIncident(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i, want := range []int{0, 0, 0, 1, 1, 1} {
		oc.WriteBoot(t, w.in.StateDir, oc.Boot{Time: ago(time.Duration(10-i) * time.Minute), Outcome: "startup_failed", Reason: "listen EADDRINUSE", Tripped: i >= 3})
		w.touchState()
		w.run(want)
	}
	if inc := w.quiet(1)[0]; inc.Diagnosis.Cause != cause.PortInUse {
		t.Errorf("%+v", inc)
	}
}

func TestTempArtifactsMustBePrivateAndOurs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	w, temp := newWorld(t), t.TempDir()
	t.Setenv("TMPDIR", temp)
	put := func(id, run string) string {
		return w.write(filepath.Join(temp, "openclaw-update-report-"+id, artifactName(id)), record(run, id, noSpace), 0)
	}
	ours := put("ours", "r")
	put("foreign", "another installation's")
	w.must(os.Chmod(put("open-file", "r"), 0o666))
	w.must(os.Chmod(filepath.Dir(put("open-folder", "r")), 0o777))
	w.quiet(0)
	oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "r", Status: "running", Driver: dead})
	if inc := w.run(1)[0]; len(inc.Sources) != 2 || inc.Failure.Error != "ours" || inc.Diagnosis.Cause != cause.DiskFull {
		t.Errorf("%+v", inc)
	}
	w.write(ours, record("r", "read a second time", noSpace), 0)
	if inc := w.quiet(1)[0]; inc.Failure.Error != "ours" {
		t.Errorf("%+v", inc)
	}
}

func TestDatabaseFaultIsReportedOnce(t *testing.T) {
	t.Parallel()
	for fault, spoil := range map[string]func(*world){
		"is missing":        func(*world) {},
		"not a database":    func(w *world) { w.write(w.in.StatePath(), strings.Repeat("junk", 999), 0) },
		"unknown schema 99": func(w *world) { oc.WriteState(w, w.in.StateDir, "PRAGMA user_version = 99") },
		"schema is unknown": func(w *world) { oc.WriteState(w, w.in.StateDir, "ALTER TABLE update_runs DROP COLUMN phase") },
	} {
		w := newWorld(t)
		spoil(w)
		w.artifact("a", record("r", "", noSpace), 0)
		w.run(1)
		if told := w.toldOf(event.Warning); len(told) != 1 || !strings.Contains(told[0].Text, fault) {
			t.Errorf("%s: told %+v", fault, told)
		}
		_ = os.Chtimes(w.in.StatePath(), time.Now(), time.Now())
		w.artifact("b", record("r", "", noSpace), 0)
		w.quiet(1)
	}
}

func TestLockedDatabaseIsReadWhenFree(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	oc.WriteRun(t, w.in.StateDir, oc.Run{})
	db := oc.OpenState(t, w.in.StateDir, "SELECT * FROM update_runs", "PRAGMA locking_mode = EXCLUSIVE", "UPDATE update_runs SET reason = 'x'")
	w.run(0)
	if told := w.toldOf(event.Warning); len(told) != 1 || !strings.Contains(told[0].Text, "locked") {
		t.Errorf("told %+v", told)
	}
	w.quiet(0)
	w.must(db.Close())
	w.run(1)
}

// Files are spoilt behind their stamps, so reading one again would be noticed.
func TestIdleRunReadsAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	t.Setenv("TMPDIR", filepath.Join(w.in.Home, "none"))
	oc.WriteRun(t, w.in.StateDir, oc.Run{ID: "r"})
	artifact := w.artifact("a", record("r", "", noSpace), time.Minute)
	w.run(1)
	for _, path := range []string{artifact, w.in.StatePath()} {
		info, err := os.Stat(path)
		w.must(err)
		w.write(path, strings.Repeat("x", int(info.Size())), 0)
		w.must(os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
	w.must(os.Chtimes(w.in.SupportDir(), ago(time.Hour), ago(time.Hour)))
	w.quiet(1)
	journal := filepath.Join(w.Home.InstallationDir(w.in), "journal.json")
	w.must(os.Chtimes(journal, ago(time.Hour), ago(time.Hour)))
	w.quiet(1)
	if info, err := os.Stat(journal); err != nil || info.ModTime().After(ago(time.Minute)) {
		t.Errorf("the journal was written: %v", err)
	}
}

func (w *world) patrol(want int) []incident.Incident {
	w.Helper()
	view, err := w.Intake.Run(w.Context(), w.in.Reload())
	w.must(err)
	w.must(w.Patrol(w.Context(), view))
	return w.incidents(want)
}

func TestGatewayOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var ready atomic.Bool
	gateway := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(rw, `{"ready":%v}`, ready.Load()) }))
	defer gateway.Close()
	w.write(w.in.ConfigPath, fmt.Sprintf("{gateway:{port:%d}}", gateway.Listener.Addr().(*net.TCPAddr).Port), 0)

	w.Home.Config.Checks.Outage = 0
	w.patrol(0) // never started
	oc.WriteBoot(t, w.in.StateDir, oc.Boot{Time: ago(time.Hour), Outcome: "clean_stop"})
	w.patrol(0) // stopped on purpose
	w.Home.Config.Checks.Outage = 300
	oc.WriteBoot(t, w.in.StateDir, oc.Boot{Outcome: "startup_failed", Reason: "listen EADDRINUSE"})
	w.touchState()
	w.patrol(0) // not for long enough
	w.Home.Config.Checks.Outage = 0
	inc := w.patrol(1)[0]
	if inc.Diagnosis.Cause != cause.PortInUse {
		t.Errorf("%+v", inc)
	}
	_, err := incident.Open(w.Home).Steer(inc.ID, incident.Dismiss, "")
	w.must(err)
	w.patrol(1)
	ready.Store(true)
	w.patrol(1)
	ready.Store(false)
	w.patrol(2)
}

func TestCLIOutageAfterThePackageChanged(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	w := newWorld(t)
	w.write(w.in.ConfigPath, `{gateway:{mode:"remote"}}`, 0)
	w.patrol(0)
	w.patrol(0)
	w.must(os.Mkdir(filepath.Join(w.root, "dist"), 0o700))
	if inc := w.patrol(1)[0]; inc.Diagnosis.Cause != cause.MissingModule {
		t.Errorf("%+v", inc)
	}
	w.patrol(1)
}
