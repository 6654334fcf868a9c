//go:build unix

package alert_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// showing counts the messages that have a phrase.
func showing(bot *notifytest.Telegram, phrase string) (n int) {
	for _, text := range bot.Texts() {
		if strings.Contains(text, phrase) {
			n++
		}
	}
	return n
}

func TestAMessageThatCannotBeRecordedGoesOnce(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*e2etest.World) (mend func()){
		"no file can grow": func(w *e2etest.World) func() {
			product := e2etest.Must(os.Readlink(w.Bin("clawtriage")))
			e2etest.Write(w.Bin("clawtriage"), "#!/bin/sh\nulimit -f 0\nexec "+shell.Join(product)+` "$@"`)
			return func() {
				w.Uninstall("clawtriage")
				e2etest.Must(0, os.Symlink(product, w.Bin("clawtriage")))
			}
		},
		"no message can be held": func(w *e2etest.World) func() {
			locks := w.Own("outbox/locks")
			e2etest.Must(0, os.RemoveAll(locks))
			e2etest.Write(locks, "")
			return func() { e2etest.Must(0, os.Remove(locks)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			bot := w.Telegram()
			bot.SetOffline(true)
			w.Run("once")
			bot.SetOffline(false)

			mend := spoil(w)
			for range 2 {
				for _, p := range []*e2etest.Process{w.Start("once"), w.Start("once"), w.Start("once")} {
					_ = p.Cmd.Wait() // whether it reports its trouble is not at issue
				}
			}
			if n := showing(bot, "Cause: invalid-config"); n != 1 {
				t.Fatalf("%d copies went: %q", n, bot.Texts())
			}

			mend()
			w.Run("dismiss", string(w.Newest().ID)) // which would edit the message
			w.Run("once")
			var status struct{ Messages []notify.Message }
			w.Decode(&status, "status")
			marks := e2etest.Must(filepath.Glob(filepath.Join(w.Temp(), "*", ".sent-*")))
			marks = append(marks, e2etest.Must(filepath.Glob(w.Own(".sent-*")))...)
			if showing(bot, "Cause: invalid-config") != 1 || len(status.Messages)+len(marks) > 0 {
				t.Errorf("sent %q, and left %+v and %q", bot.Texts(), status.Messages, marks)
			}
		})
	}
}

func TestARejectedArtifactIsToldOnce(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot := w.Telegram()
	write := func(name, text string) {
		path, written := w.State("logs/support/openclaw-update-failure-"+name+".json"), time.Now().Add(-time.Hour)
		e2etest.Write(path, text)
		e2etest.Must(0, os.Chtimes(path, written, written))
	}
	write("empty", "")
	w.Run("once")
	e2etest.WantAlerts(t, bot, "an update may have failed")
	e2etest.WantText(t, bot.Texts()[0], "failure-empty.json", "Next: ", "/logs/support")

	write("empty", "[]") // it is read again, and is no better
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		write(name, "junk")
	}
	w.Run("once")
	w.Quiet("once")
	e2etest.WantAlerts(t, bot, "failure-empty.json", "Further such files: 2.")
}

func TestNoOutcomeIsPromisedWhileSomethingIsInTheWay(t *testing.T) {
	t.Parallel()
	for file, advice := range map[string]string{"claims.db": "is damaged", "queue/locks": "not a directory"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Fix: true})
			bot := w.Telegram()
			e2etest.Write(w.Own(file), "junk")
			w.Start("once", "--repair").Wait(1)
			e2etest.WantText(t, bot.Showing("Cause: invalid-config").Text,
				"needs you", "In the way: ", "~/.clawtriage/"+file, advice, "Next: put that right")
			if showing(bot, "will follow") > 0 {
				t.Fatalf("sent %q", bot.Texts())
			}

			e2etest.Must(0, os.Remove(w.Own(file)))
			w.Run("once", "--repair")
			if showing(bot, "is repaired") != 1 {
				t.Errorf("sent %q", bot.Texts())
			}
		})
	}
}
