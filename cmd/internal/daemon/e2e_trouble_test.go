//go:build unix

package daemon_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

func wantQuietFailure(w *e2etest.World, args ...string) {
	w.T.Helper()
	if out := w.Start(args...).Wait(1); out != "" {
		w.T.Fatalf("%q printed again:\n%s", args, out)
	}
}

// monitored configures a chat, a heartbeat monitor and further settings.
func monitored(w *e2etest.World, settings map[string]any) (*notifytest.Telegram, *atomic.Int32) {
	bot, beats := notifytest.NewTelegram(w.T), new(atomic.Int32)
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	w.T.Cleanup(monitor.Close)
	settings["heartbeat.url"] = monitor.URL
	settings["notify.telegram"] = map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL}
	w.Configure(settings)
	return bot, beats
}

func wantBeats(t *testing.T, beats *atomic.Int32, want int32) {
	t.Helper()
	if got := beats.Load(); got != want {
		t.Fatalf("%d heartbeats, want %d", got, want)
	}
}

func TestLastingTroubleIsToldDaily(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot, beats := monitored(w, map[string]any{})
	e2etest.Write(w.Own("claims.db"), "")
	bot.SetOffline(true)
	e2etest.WantText(t, w.Start("once").Wait(1), "damaged")
	bot.SetOffline(false)
	wantQuietFailure(w, "once")
	wantQuietFailure(w, "once")
	e2etest.WantText(t, w.StartOnTerminal("once").Wait(1), "damaged")
	e2etest.WantText(t, w.Start("once", "--json").Wait(1), "damaged")
	e2etest.WantAlerts(t, bot, "damaged")

	yesterday := time.Now().Add(-25 * time.Hour)
	for _, mark := range e2etest.Must(filepath.Glob(w.Own(".told-*"))) {
		e2etest.Must(0, os.Chtimes(mark, yesterday, yesterday))
	}
	e2etest.WantText(t, w.Start("once").Wait(1), "damaged")
	e2etest.WantAlerts(t, bot, "damaged", "damaged")
	wantBeats(t, beats, 0)

	// Trouble that has ended is new when it comes back.
	e2etest.Must(0, os.Remove(w.Own("claims.db")))
	w.Quiet("once")
	wantBeats(t, beats, 1)
	e2etest.Write(w.Own("claims.db"), "")
	e2etest.WantText(t, w.Start("once").Wait(1), "damaged")
	e2etest.WantAlerts(t, bot, "damaged", "damaged", "damaged")
}

// Invariant 10.
func TestWatchTellsAFailureThatItCannotFile(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	bot, beats := monitored(w, map[string]any{})
	e2etest.Write(w.Own("incidents"), "") // a file, which not even root can write into
	p := w.Start("watch")
	w.AwaitMessage(bot, "trouble of its own")
	w.AwaitOutput(p, "level=ERROR")
	p.Signal(syscall.SIGTERM)
	e2etest.WantText(t, p.Wait(0), "an update failed", w.Own("incidents"))
	e2etest.WantAlerts(t, bot, "Cause: invalid-config", w.Own("incidents")[len(w.Home()):])
	wantBeats(t, beats, 0)
}

func TestNoHeartbeatForAMissingStateFolder(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot, beats := monitored(w, map[string]any{})
	e2etest.WantText(t, w.Start("once", "--profile", "wrok").Wait(1), ".openclaw-wrok does not exist")
	wantQuietFailure(w, "once", "--profile", "wrok")
	e2etest.WantAlerts(t, bot, "does not exist: select")
	wantBeats(t, beats, 0)
	e2etest.WantText(t, w.Start("debug", "check", "--profile", "wrok").Wait(1), "does not exist")
	e2etest.WantText(t, w.Start("setup", "check", "--profile", "wrok").Wait(1), "state folder was not found")
}

func TestSomeoneWhoOnlyRunsTasksNeedsNoStateFolder(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Must(0, os.RemoveAll(w.State()))
	w.Quiet("once")
	link := filepath.Join(w.Dir, "link")
	e2etest.Must(0, os.Symlink(w.Home(), link))
	w.Env = w.Env.With("HOME", link)
	w.Quiet("once")
	w.Run("debug", "check")
}

func TestNoHeartbeatWithoutTheNotifiersProgram(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.StandIn("pager", "cat >/dev/null")
	bot, beats := monitored(w, map[string]any{"notify.command": []string{w.Bin("pager")}})
	w.Quiet("once")
	w.Uninstall("pager")
	e2etest.WantText(t, w.Start("once").Wait(1), "notify.command", "pager")
	wantQuietFailure(w, "once")
	e2etest.WantAlerts(t, bot, "no alert can reach you through notify.command")
	wantBeats(t, beats, 1)
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), "notify.command")
	e2etest.WantText(t, w.Start("setup", "check").Wait(1), "notify.command")
}

func TestWatchFollowsTheStateFoldersSymlink(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot := w.Telegram()
	e2etest.Must(0, os.Rename(w.State(), w.Home("old")))
	e2etest.Must(0, os.CopyFS(w.Home("new"), os.DirFS(w.Home("old"))))
	e2etest.Must(0, os.Symlink("old", w.State()))
	w.Start("watch")
	w.Await("the first poll", func() bool { polls, _ := bot.Polls(); return polls > 0 })

	e2etest.Must(0, os.Symlink("new", w.Home("link")))
	e2etest.Must(0, os.Rename(w.Home("link"), w.State()))
	w.AwaitMessage(bot, "state folder is no longer")
	w.Fail(w.Captured("invalid-config"))
	w.AwaitMessage(bot, "Cause: invalid-config")
}
