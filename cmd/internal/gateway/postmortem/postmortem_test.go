//go:build unix

package postmortem

import (
	"bytes"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// failedEarly turns a captured run into one that failed before its last message.
func failedEarly(turn *openclawtest.Turn) {
	turn.Status, turn.Events = "failed", turn.Events[:len(turn.Events)-1]
}

func TestEachCapturedRun(t *testing.T) {
	for name, reason := range map[string]string{
		"clean": "", replied: "", "message tool": "", "NO_REPLY in group allowing silence": "", "heartbeat": "",
		"/stop": "", "chat.abort": "", "probe with --deliver": "", "resumed after crash": "",
		"empty": "the model ended it without a reply", "NO_REPLY in direct chat": "the model ended it without a reply",
		silent: "it ran tools", "429": "provider failed", "provider down": "provider failed", "401": "provider failed: 401 Incorrect",
		"cooldown": "before the model could reply", "run timeout": "out of time", "watchdog abort": "the Gateway stopped it",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.turn(name, "")
			if w.after(time.Second); reason == "" {
				w.expect(0)
				return
			}
			w.expect(1, Sent)
			if c := w.calls()[0]; !strings.Contains(c.Message, reason) || !c.Deliver || c.SessionKey != w.chat.Key {
				t.Errorf("call = %+v, want the reason %q", c, reason)
			}
		})
	}
}

func TestNeverProbed(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"a failed heartbeat":            func(w *world) { w.turn("heartbeat", "", failedEarly) },
		"a failed resumption":           func(w *world) { w.turn("resumed after crash", "", failedEarly) },
		"a failure after a tool's send": func(w *world) { w.turn("message tool", "", failedEarly) },
		"our own failed probe":          func(w *world) { w.turn(silent, runPrefix+"x-1") },
		"a stop with no trajectory":     func(w *world) { w.turn("/stop", "", func(t *openclawtest.Turn) { t.Ended = nil }) },
		"a turn answered since":         func(w *world) { w.turn(silent, ""); w.turn("clean", "") },
		"a stale turn":                  func(w *world) { w.turn(silent, ""); w.now = w.now.Add(16 * time.Minute) },
		"a turn from before enabling":   func(w *world) { w.now = w.now.Add(-time.Minute); w.turn(silent, ""); w.now = time.Now() },
		"another person's chat":         func(w *world) { w.chat.Peer = "7"; w.saveChat(); w.turn(silent, "") },
		"a chat with no channel":        func(w *world) { w.chat.Peer = ""; w.saveChat(); w.turn(silent, "") },
		"a chat that was reset":         func(w *world) { w.turn("empty", ""); w.chat.SessionID = "new"; w.saveChat() },
		"another sender in a shared chat": func(w *world) {
			w.turn("message tool", "", func(t *openclawtest.Turn) {
				t.Status, t.Events = "failed", append(t.Events[:0], bytes.ReplaceAll(t.Events[0], []byte("1004"), []byte("7")))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "debug: true")
			arrange(w)
			w.after(time.Second)
			w.expect(0)
		})
	}
}

func TestSettingsWidenAndReword(t *testing.T) {
	w := newWorld(t, `conversations: ["agent:main:main"], prompt: "What $(landed)?", appendReason: false`)
	w.chat.Peer = "7"
	w.saveChat()
	w.turn(silent, "", func(t *openclawtest.Turn) { t.Packed = true })
	w.after(time.Second)
	if w.expect(1, Sent); w.calls()[0].Message != "What $(landed)?" {
		t.Errorf("call = %+v", w.calls())
	}
}

func TestReasonIsRedacted(t *testing.T) {
	w, secret := newWorld(t, ""), "sk-ant-api03-"+rand.Text()+rand.Text()
	w.turn("401", "", func(t *openclawtest.Turn) {
		t.Events[1] = bytes.ReplaceAll(t.Events[1], []byte("provided"), []byte(secret))
	})
	w.after(time.Second)
	w.expect(1, Sent)
	if all := w.read("calls") + w.read("queued") + strings.Join(w.told, ""); strings.Contains(all, secret) || !strings.Contains(all, "401") {
		t.Errorf("the secret leaked, or the reason was lost: %s", all)
	}
}

func TestShownRedactsTheConversation(t *testing.T) {
	w, secret := newWorld(t, ""), "sk-ant-api03-"+rand.Text()+rand.Text()
	if p := (Probe{SessionKey: "agent:main:hook:" + secret, SessionID: secret}).Shown(w.In); strings.Contains(p.SessionKey+p.SessionID, secret) {
		t.Errorf("shown as %+v", p)
	}
}

func TestWatchdogOverridesDeliberateEvenLate(t *testing.T) {
	w := newWorld(t, "")
	w.turn("/stop", "")
	w.aborts = []stalls.Abort{{SessionKey: "agent:main:other", Time: w.now}, {SessionKey: w.chat.Key, Time: w.now.Add(-time.Hour)}}
	w.after(time.Second)
	w.after(time.Second)
	w.expect(0)
	w.aborts = append(w.aborts, stalls.Abort{SessionKey: w.chat.Key, Time: w.now})
	w.after(time.Second)
	w.expect(1, Sent)
}

func TestSimultaneousRunsSendOneWhoseIDIsDurable(t *testing.T) {
	w := newWorld(t, "")
	w.turn(silent, "")
	w.turn("401", "")
	w.now = w.now.Add(time.Second)
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			if err := w.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	w.expect(1, Sent)
	if id := w.calls()[0].RunID; !strings.Contains(w.read("queued"), id) {
		t.Errorf("during the call the queue lacked %s: %s", id, w.read("queued"))
	}
	w.turn(replied, w.calls()[0].RunID)
	w.after(time.Minute)
	w.after(time.Minute)
	w.expect(1, Delivered)
}

func TestAfterAKillDuringTheCall(t *testing.T) {
	cut := func(t *openclawtest.Turn) { t.Status, t.Ended, t.Events = "", nil, t.Events[:2] }
	for name, c := range map[string]struct {
		then   func(w *world, runID string)
		state  State
		calls  int
		sameID bool
	}{
		"it replied":            {func(w *world, id string) { w.turn(replied, id) }, Answered, 1, true},
		"its audit row lags":    {func(w *world, id string) { w.turn(replied, id, func(t *openclawtest.Turn) { t.Status = "" }) }, Answered, 1, true},
		"it came back empty":    {func(w *world, id string) { w.turn(silent, id) }, Sent, 2, false},
		"it was stopped":        {func(w *world, id string) { w.turn("/stop", id) }, Cancelled, 1, true},
		"it never arrived":      {func(*world, string) {}, Sent, 2, true},
		"it is running":         {func(w *world, _ string) { w.chat.Status = "running"; w.saveChat() }, Sent, 1, true},
		"it was cut":            {func(w *world, id string) { w.turn(silent, id, cut) }, Sent, 1, true},
		"it was cut for good":   {func(w *world, id string) { w.turn(silent, id, cut); w.now = w.now.Add(lostAfter) }, Sent, 2, false},
		"it was cut, resumed":   {func(w *world, id string) { w.turn(silent, id, cut); w.turn("resumed after crash", "", failedEarly) }, Cancelled, 1, true},
		"the user was answered": {func(w *world, _ string) { w.turn(replied, "") }, Cancelled, 1, true},
		"a heartbeat passed":    {func(w *world, _ string) { w.turn("heartbeat", "") }, Sent, 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.turn(silent, "")
			w.after(time.Second)
			// This is what a kill during the call leaves.
			ids, err := Open(w.Home).IDs()
			w.must(err)
			w.write(".clawtriage/probes/open/"+ids[0]+".json", w.read("queued"))
			c.then(w, w.calls()[0].RunID)
			w.after(time.Minute)
			w.expect(c.calls, c.state)
			if calls := w.calls(); (calls[0].RunID == calls[len(calls)-1].RunID) != c.sameID {
				t.Errorf("calls = %+v, want the same run id: %v", calls, c.sameID)
			}
		})
	}
}

func TestBackoffAndLimit(t *testing.T) {
	w := newWorld(t, "maxAttempts: 3")
	w.down.Store(true)
	w.turn(silent, "")
	w.after(time.Second)
	w.expect(0, Pending)
	w.down.Store(false)
	w.after(time.Hour)
	for i, pause := range []time.Duration{15 * time.Second, 30 * time.Second} {
		w.turn("429", w.calls()[i].RunID)
		w.after(pause - 2*time.Second)
		w.expect(i+1, Pending)
		w.after(time.Second)
		w.expect(i+2, Sent)
	}
	w.turn("429", w.calls()[2].RunID)
	w.after(time.Hour)
	w.expect(3, Abandoned)
}

func TestAnySchemaThatHasTheColumnsServes(t *testing.T) {
	for _, change := range []string{"PRAGMA user_version = 24", "ALTER TABLE transcript_events DROP COLUMN event_zstd"} {
		t.Run(change, func(t *testing.T) {
			w := newWorld(t, "")
			w.turn(silent, "")
			openclawtest.WriteAgent(t, w.In.StateDir, change)
			if w.after(time.Second); len(w.calls()) != 1 {
				t.Errorf("there were %d probes", len(w.calls()))
			}
		})
	}
}

func TestUnknownSchemaTurnsItOff(t *testing.T) {
	w := newWorld(t, "")
	w.turn(silent, "")
	openclawtest.WriteAgent(t, w.In.StateDir, "ALTER TABLE transcript_events RENAME COLUMN event_json TO event")
	w.after(time.Second)
	w.after(time.Second)
	w.expect(0)
	if warnings, err := Warnings(w.Home, w.In); err != nil || len(warnings) != 1 || len(w.told) != 1 || !strings.Contains(w.told[0], "event_json") {
		t.Errorf("warnings = %q, %v; told %q; want the column named once", warnings, err, w.told)
	}
}

func TestUnchangedDatabasesStayClosed(t *testing.T) {
	w := newWorld(t, "")
	w.turn("clean", "")
	w.after(time.Second)
	w.after(time.Second)
	info, err := os.Stat(w.In.StatePath())
	w.must(err)
	w.must(os.WriteFile(w.In.StatePath(), bytes.Repeat([]byte("x"), int(info.Size())), 0o600))
	w.must(os.Chtimes(w.In.StatePath(), info.ModTime(), info.ModTime()))
	w.after(time.Second) // reading it would fail
}

func TestOffWritesNothing(t *testing.T) {
	w := newWorld(t, "")
	w.Home.Config.Postmortem.Enabled = false
	w.turn(silent, "")
	w.after(time.Second)
	if entries, _ := os.ReadDir(w.Home.Dir); len(entries) != 1 {
		t.Errorf("the home holds %v, want only the config", entries)
	}
}
