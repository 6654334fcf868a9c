package openclaw

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func TestRepliedJudgesTheAbortedRunAlone(t *testing.T) {
	t.Parallel()
	in, now := &Installation{StateDir: t.TempDir()}, time.Now()
	chat := openclawtest.Chat{Key: "agent:main:main", SessionID: "s"}
	if _, known := in.AgentDatabase(chat.Key).Replied(t.Context(), chat.Key, "s", now); known {
		t.Error("known with no database")
	}
	openclawtest.WriteChat(t, in.StateDir, chat)
	for i, name := range []string{"tool then empty", "message tool"} {
		aborted := openclawtest.CapturedTurn(t, name, "")
		aborted.Ended = openclawtest.CapturedTurn(t, "watchdog abort", "").Ended
		then := now.Add(time.Duration(i) * time.Hour)
		openclawtest.WriteTurn(t, in.StateDir, chat, aborted, then)
		// The turn that was queued behind it is answered before the log line is written.
		openclawtest.WriteTurn(t, in.StateDir, chat, openclawtest.CapturedTurn(t, "resumed after crash", ""), then.Add(time.Second))
		if replied, known := in.AgentDatabase(chat.Key).Replied(t.Context(), chat.Key, "s", then.Add(2*time.Second)); !known || replied != (i == 1) {
			t.Errorf("%s: replied = %v, known = %v", name, replied, known)
		}
	}
}
