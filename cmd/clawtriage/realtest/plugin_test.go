//go:build real

package realtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// command is say with the mark that Telegram puts on a slash command, which sends it another way through OpenClaw.
func (tg *telegram) command(user int64, text string) {
	tg.change(func() {
		quoted, _ := json.Marshal(text)
		tg.updates = append(tg.updates, fmt.Appendf(nil, `{"update_id": %[1]d, "message": {"message_id": %[1]d, "date": %[2]d, "text": %[3]s,
			"entities": [{"type": "bot_command", "offset": 0, "length": %[5]d}],
			"chat": {"id": %[4]d, "type": "private"}, "from": {"id": %[4]d, "is_bot": false, "first_name": "User"}}}`,
			len(tg.updates)+1, time.Now().Unix(), quoted, user, len(strings.Fields(text)[0])))
	})
}

func TestOwnerSteersATaskWithSlashCommands(t *testing.T) {
	const owner, guest, goal = 1001, 1002, "Don’t touch __init__.py; make “the result” $(touch injected)"
	h := newHome(t,
		modeltest.Step{Text: "AUTOMODE_ESCALATE: block | may I write the result?"},
		modeltest.Step{Shell: "touch result"}, modeltest.Step{Text: "AUTOMODE_COMPLETE: the result is written"})
	tg := startTelegram(t)
	h.write(".openclaw/workspace/.keep", "")
	h.startGateway(tg.config(owner, guest)...)
	setup := func(want string, flags ...string) {
		t.Helper()
		if r := h.clawtriage(append([]string{"setup", "plugin"}, flags...)...).ok(); !strings.HasPrefix(r.stdout, want) {
			t.Fatalf("want %q: %s", want, r)
		}
	}
	setup("Installed")
	setup("Already installed")

	tg.command(guest, "/automode make another result")
	tg.await(t, guest, "")
	tg.say(owner, "/triage status")
	tg.await(t, owner, "Neither watch nor a scheduled once")
	if got := h.newestTask(); got.ID != "" || tg.showing(guest, "This command requires")+tg.showing(guest, "not authorized") != 1 {
		t.Fatalf("the guest was not refused: task %+v; the bot sent %+v", got, tg.messages())
	}

	tg.command(owner, "/automode —agent claude "+goal+"\n—turns 5")
	tg.await(t, owner, "is queued")
	if tg.showing(owner, "Caps: 5 turns") != 1 {
		t.Errorf("the second line was lost; the bot sent %+v", tg.messages())
	}
	id, approved := h.newestTask().ID, false
	h.watchUntil("the owner has the result", func() bool {
		if !approved && tg.showing(owner, "/automode approve "+id) > 0 {
			approved = true
			tg.command(owner, "/automode approve "+id+" that’s fine")
		}
		return tg.showing(owner, "the result is written") > 0
	})
	t.Logf("the bot sent %+v", tg.messages())
	if got := h.newestTask(); got.State != "done" || got.Turns != 2 || !h.has(".openclaw/workspace/result") || tg.showing(owner, goal) == 0 {
		t.Fatalf("task = %+v, want the goal as typed done in the workspace after 2 turns", got)
	}

	setup("Removed", "--remove")
	setup("Nothing to remove", "--remove")
	if h.has(".openclaw/extensions/clawtriage") {
		t.Error("the plugin's files remain")
	}
	h.model.Script(modeltest.Step{Text: "That is no command of mine."})
	tg.say(owner, "/triage status")
	tg.await(t, owner, "no command of mine")

	setup("Installed")
	tg.command(owner, "/automode ledger --state-dir /nowhere")
	tg.await(t, owner, "refused from chat")
}
