package alert_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

func mountHome(t *testing.T, w *e2etest.World) {
	if err := syscall.Mount("tmpfs", w.Own(), "tmpfs", 0, "size=2m,mode=0700"); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	t.Cleanup(func() { e2etest.Must(0, syscall.Unmount(w.Own(), syscall.MNT_DETACH)) })
}

func TestAWaitingMessageLeavesAReadOnlyHomeOnce(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	mountHome(t, w)
	bot := w.Telegram()
	bot.SetOffline(true)
	w.Run("once")
	bot.SetOffline(false)
	e2etest.Must(0, syscall.Mount("", w.Own(), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	for range 3 {
		w.Start("once").Wait(1)
	}
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), "was sent, but that could not be recorded")
	e2etest.Must(0, syscall.Mount("", w.Own(), "", syscall.MS_REMOUNT, ""))
	w.Run("once")
	w.Run("debug", "check")
	if showing(bot, "Cause: invalid-config") != 1 {
		t.Errorf("sent %q", bot.Texts())
	}
}

func TestNoOutcomeIsPromisedOnANearlyFullDisk(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	mountHome(t, w)
	bot := w.Telegram()
	e2etest.Must(0, os.WriteFile(w.Own("filler"), make([]byte, 2<<20-200<<10), 0o600))
	w.Start("once", "--repair").Wait(1)
	e2etest.WantText(t, bot.Showing("Cause: invalid-config").Text, "needs you", "In the way: the disk", "Free some space")
	if showing(bot, "will follow") > 0 {
		t.Errorf("sent %q", bot.Texts())
	}
}
