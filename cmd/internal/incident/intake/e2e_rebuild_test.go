//go:build unix

package intake_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func recordPath(w *e2etest.World, name string) string {
	return filepath.Join(filepath.Dir(e2etest.Must(filepath.Glob(w.Own("installations/*/journal.json")))[0]), name)
}

// Invariant 10: each damaged record is rebuilt and named once, and every failure is told exactly once.
func TestDamagedRecordsStopNeitherIntakeNorAlerts(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	bot := w.Telegram()
	w.Run("once")
	damage := map[string]string{
		"journal.json": "", "seen.json": `{"version":1,"data":{"a":"b","c":1}}`, "pruned.json": "{}",
		"alerts.json": `{"version":1,"da`, "stalls.json": "\x00\x00", "housekeeping.json": "[]",
	}
	for name, text := range damage {
		e2etest.Write(recordPath(w, name), text)
	}
	w.Run("debug", "check") // nobody is needed
	e2etest.Write(w.State("logs/gateway.log"), "started\n")
	w.AddToConfig(fmt.Sprintf("logging: {file: %q},", w.State("logs/gateway.log")))
	w.Fail(w.Captured("node-unsupported"))
	out := w.Run("once")
	for name, text := range damage {
		path := recordPath(w, name)
		if strings.Count(out, path+" was damaged") != 1 || !e2etest.Exists(path+".damaged") || e2etest.Read(path+".damaged") != text {
			t.Errorf("want %s set aside, and named once:\n%s", name, out)
		}
	}
	w.Quiet("once")
	e2etest.WantAlerts(t, bot, "invalid-config", "node-unsupported")
}

// Invariant 4: a pruned failure gets no agent when the list of them is lost, whatever else is.
func TestLosingThePrunedListEarnsNoAttempt(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	old := w.Newest().ID
	w.Run("dismiss", string(old))
	w.Configure(map[string]any{"retention.days": 1e-9})
	w.Run("once")
	if len(w.Incidents()) != 0 {
		t.Fatal("the incident was not pruned")
	}

	e2etest.Write(recordPath(w, "pruned.json"), "")
	e2etest.Write(recordPath(w, "journal.json"), "")
	e2etest.WantText(t, w.Run("once", "--repair"), "pruned.json was damaged")
	e2etest.Must(0, os.Remove(recordPath(w, "seen.json")))
	e2etest.Write(recordPath(w, "journal.json"), "")
	if w.Run("once", "--repair"); len(w.Incidents()) != 0 {
		t.Fatalf("the list was not rebuilt: %+v", w.Incidents())
	}

	for _, name := range []string{"journal.json", "seen.json", "pruned.json"} {
		e2etest.Write(recordPath(w, name), "")
	}
	w.Run("once", "--repair")
	w.Want(incident.HandedOff, 0, "a record was lost", "retry "+string(old))
	w.WantChanges()
	w.WantLaunches(0)
}

func TestANewFailureIsRepairedThoughThePrunedListIsLost(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	e2etest.Write(recordPath(w, "pruned.json"), "")
	w.Fail(w.Captured("invalid-config"))
	e2etest.WantText(t, w.Run("once", "--repair"), "pruned.json was damaged")
	w.Want(incident.Repaired, 1)
}

// Invariant 4: the failure of a damaged item that was moved away comes back, without the attempt that the user ruled out.
func TestAnItemThatIsMovedAwayIsFiledAgain(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	id := string(w.Newest().ID)
	w.Run("dismiss", id)
	path := w.Own("queue/settled", id+".json")
	e2etest.Write(path, "")
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), path, "move it out of the queue")
	e2etest.Must(0, os.Rename(path, w.Home("damaged.json")))

	e2etest.WantText(t, w.Run("once", "--repair"), "an update failed", id)
	w.Want(incident.HandedOff, 0, "a record was lost")
	w.Quiet("once", "--repair")
	w.WantLaunches(0)
	w.Run("retry", id)
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
}

// Invariant 10: neither a copy nor an item in two lanes holds up a new failure or its alert.
func TestStrayFilesInTheQueuesHoldUpNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	bot := w.Telegram()
	w.Run("once")
	id := string(w.Newest().ID)
	item := w.Own("queue/open", id+".json")
	backup := e2etest.Read(item)
	w.Run("dismiss", id)
	var strays []string
	for _, queue := range []string{"queue", "outbox", "probes", "task-queue"} {
		strays = append(strays, w.Own(queue, "open", id+" (copy).json"))
		e2etest.Must(0, os.MkdirAll(w.Own(queue, "open"), 0o700))
		e2etest.Write(strays[len(strays)-1], backup)
	}
	w.Run("once")
	w.Run("status")

	e2etest.Write(item, backup)
	sent := e2etest.Must(filepath.Glob(w.Own("outbox/settled/*.json")))[0]
	message := w.Own("outbox/open", filepath.Base(sent))
	e2etest.Write(message, strings.Replace(e2etest.Read(sent), `"state":"sent"`, `"state":"waiting"`, 1))
	e2etest.WantText(t, w.Start("once", "--repair").Wait(1), item, "move the stale one")
	w.WantLaunches(0)

	w.FailAt(w.Captured("invalid-config"), time.Now())
	e2etest.WantText(t, w.Start("once", "--repair").Wait(1), "an update failed", "is repaired")
	w.AwaitMessage(bot, "repaired")
	for _, check := range []string{"debug", "setup"} {
		e2etest.WantText(t, w.Start(check, "check").Wait(1), append(strays, item, message)...)
	}
	e2etest.WantText(t, e2etest.Read(w.Own("queue/settled", id+".json")), `"state":"dismissed"`)
}
