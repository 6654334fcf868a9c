package daemon_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

// smallDisk puts the home on a tmpfs of its own, and returns a function that takes its last block.
func smallDisk(t *testing.T, w *e2etest.World) (fill func()) {
	if err := syscall.Mount("tmpfs", w.Own(), "tmpfs", 0, "size=2m,mode=0700"); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	t.Cleanup(func() { e2etest.Must(0, syscall.Unmount(w.Own(), syscall.MNT_DETACH)) })
	return func() {
		f := e2etest.Must(os.OpenFile(w.Own("filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
		defer f.Close()
		if _, err := f.Write(make([]byte, 2<<20)); err == nil {
			t.Fatal("the disk is not full")
		}
	}
}

func failForSpace(w *e2etest.World) {
	f := w.Captured("invalid-config")
	f.Error, f.Result.Reason, f.Result.Steps = "ENOSPC: no space left on device, write", "", nil
	w.Fail(f)
}

// wantToldOnce requires one diagnosis and one alert of the failure, and one alert of the disk, from three runs.
func wantToldOnce(t *testing.T, w *e2etest.World, bot *notifytest.Telegram, fill func()) {
	t.Helper()
	fill()
	failForSpace(w)
	e2etest.WantText(t, w.Start("once", "--repair").Wait(1), "an update failed", "disk-full", w.Own()+" is full")
	e2etest.WantAlerts(t, bot, "Cause: disk-full", ".clawtriage is full")
	for range 2 {
		fill()
		wantQuietFailure(w, "once", "--repair")
	}
	e2etest.WantAlerts(t, bot, "Cause: disk-full", "is full")
	w.WantLaunches(0)
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), w.Own()+" is full")
}

// Invariant 10.
func TestAFullDiskGivesUpTheReserve(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	fill, bot := smallDisk(t, w), w.Telegram()
	w.Quiet("once")
	wantToldOnce(t, w, bot, fill)
	if len(w.Incidents()) != 1 || e2etest.Exists(w.Own("reserve")) {
		t.Fatalf("want the failure filed in the reserve's space:\n%s", w.Run("status"))
	}
	e2etest.Must(0, os.Remove(w.Own("filler")))
	if w.Run("once"); !e2etest.Exists(w.Own("reserve")) {
		t.Error("the reserve was not made again")
	}
}

// Invariants 4 and 10, on a disk that was full before the first run.
func TestAFullDiskWithNoReserveTellsFromMemory(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	fill, bot := smallDisk(t, w), w.Telegram()
	wantToldOnce(t, w, bot, fill)
	e2etest.WantText(t, w.StartOnTerminal("once").Wait(1), "an update failed", "is full")
	e2etest.Must(0, os.Remove(w.Own("filler")))
	if w.Run("once"); len(w.Incidents()) != 1 {
		t.Errorf("the failure was lost:\n%s", w.Run("status"))
	}
}

// Invariant 10: a home that takes no file at all leaves the marks to the temp folder.
func TestAReadOnlyHomeTellsFromMemory(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	smallDisk(t, w)
	bot := w.Telegram()
	w.Quiet("once")
	e2etest.Must(0, syscall.Mount("", w.Own(), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	failForSpace(w)
	e2etest.WantText(t, w.Start("once").Wait(1), "an update failed", "read-only")
	wantQuietFailure(w, "once")
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), w.Own()+" is not a writable folder", "read-only")
	e2etest.WantAlerts(t, bot, "Cause: disk-full", "read-only")
}
