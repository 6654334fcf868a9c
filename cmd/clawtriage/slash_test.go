//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/slash"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// withOwner gives OpenClaw an owner on Telegram, and a workspace.
func withOwner(w *world) *world {
	w.addToConfig("  commands: {ownerAllowFrom: [\"telegram:1001\"]},\n")
	write(w.state("workspace/.keep"), "")
	return w
}

// slash sends the owner's line as the plugin would, after any changes, and returns the reply.
func (w *world) slash(line string, changes ...func(*slash.Message)) string {
	w.t.Helper()
	m := slash.Message{Version: 1, Channel: "telegram", Sender: "1001", To: "telegram:1001", Agent: "main", Owner: true}
	m.Command, m.Args, _ = strings.Cut(line[1:], " ")
	for _, change := range changes {
		change(&m)
	}
	cmd := exec.CommandContext(w.t.Context(), w.bin("clawtriage"), "slash")
	cmd.Env, cmd.Dir, cmd.Stdin = w.env, w.temp(), bytes.NewReader(must(json.Marshal(m)))
	return string(must(cmd.Output()))
}

func TestSlashTaskDetachesAndIsSteered(t *testing.T) {
	t.Parallel()
	w := withOwner(taskWorld(t, turn{Say: "AUTOMODE_ESCALATE: block | may I?"}, finish))
	secret := rand.Text()
	w.addToConfig("  env: {SOME_TOKEN: \"" + secret + "\"},\n")
	goal := "don't  say “hi” — or \"" + secret
	reply := w.slash("/automode —turns 7 " + goal + " --on-done “tidy it up”")
	got := w.wantTask(task.Queued, 0)
	wantText(t, reply, "Task "+string(got.ID), "7 turns", "Neither watch nor a scheduled once")
	if strings.Contains(reply, secret) {
		t.Errorf("the reply holds a secret: %s", reply)
	}
	wantText(t, got.Spec.Goal, strings.TrimSuffix(goal, secret))
	for _, spec := range []*task.Spec{&got.Spec, got.Spec.OnDone} {
		if !spec.Detached || spec.Dir != w.state("workspace") || spec.Chat != (task.Chat{Channel: "telegram", To: "telegram:1001"}) {
			t.Errorf("spec = %+v", spec)
		}
	}
	w.wantLaunches(0)

	watch := w.start("watch")
	w.awaitTask(task.Escalated)
	if reply = w.slash("/automode status " + string(got.ID)); strings.Contains(reply, "Neither") {
		t.Errorf("with watch running, the reply is: %s", reply)
	}
	wantText(t, reply, "Approve: /automode approve "+string(got.ID))
	w.slash("/automode Approve " + string(got.ID) + " it's  fine")
	wantText(t, w.launch(2).Prompt, "it's  fine")
	watch.signal(os.Interrupt)
	watch.wait(0)
}

func TestSlashNeverAttendsATerminalsTask(t *testing.T) {
	t.Parallel()
	w := withOwner(taskWorld(t, turn{Say: "AUTOMODE_ESCALATE: may I?"}, finish))
	w.configure(map[string]any{"escalationTimeoutSec": 0.001})
	w.start("auto", "do some work").wait(1)
	w.slash("/automode approve --detach=false")
	w.wantTask(task.Queued, 1)
	w.wantLaunches(1)
}

func TestSlashRefusals(t *testing.T) {
	t.Parallel()
	w := withOwner(taskWorld(t))
	wantText(t, w.slash("/automode do the work", func(m *slash.Message) { m.Owner = false }), "only an owner")
	wantText(t, w.slash("/automode do the work", func(m *slash.Message) { m.Sender = "1002" }), "only an owner")
	wantText(t, w.slash("/automode do the work", func(m *slash.Message) { m.Version = 2 }), "setup plugin again")
	wantText(t, w.slash("/automode"), "/automode GOAL", "shadow: ")
	wantText(t, w.slash("/setup cron"), "no slash command")
	wantText(t, w.slash("/triage --run"), "unknown command")
	wantText(t, w.slash("/automode aprove 1a2b"), "did you mean approve")
	wantText(t, w.slash("/automode "+strings.Repeat("x", 4096)), "over 4000")
	write(w.home(".clawtriage/templates/wide.yaml"), "goalTemplate: do the work\nscopePaths: [..]\n")
	refused := map[string]string{
		"do the work —unsafe": "allowUnsafe",
		"do the work -y -y":   "allowUnsafe",
		"do the work --on-fail “try --on-done 'go on -yy' again”": "allowUnsafe",
		"do the work --verify true":                               "allowVerify",
		"do the work --scope ..":                                  "allowScope",
		"template wide":                                           "allowScope",
		"do the work --state-dir " + w.state():                    "allowSelectors",
	}
	for line, key := range refused {
		wantText(t, w.slash("/automode "+line), "refused from chat", "chat."+key)
	}
	wantText(t, w.slash("/automode shadow -a claude -a codex --super-yolo do it"), "chat.allowUnsafe")
	wantText(t, w.slash("/triage status --profile other"), "chat.allowSelectors")
	if got := w.tasks(); len(got) != 0 {
		t.Fatalf("tasks: %+v", got)
	}
	for line, key := range refused {
		w.configure(map[string]any{"chat." + key: true})
		wantText(t, w.slash("/automode "+line), "is queued")
	}
}

func TestSlashRetryAsksForARepair(t *testing.T) {
	t.Parallel()
	w := withOwner(brokenWorld(t))
	w.run("once")
	id := string(w.want(incident.HandedOff, 0).ID)
	wantText(t, w.slash("/triage status"), "id: "+id)
	wantText(t, w.slash("/triage show "+id), "State: handed-off")
	wantText(t, w.slash("/triage retry "+id), "asked for a repair")
	w.wantLaunches(0)
	_ = w.start("once").cmd.Wait() // the agent mends nothing
	w.want(incident.Unrepaired, 1)
	w.slash("/triage dismiss " + id)
	w.want(incident.Dismissed, 1)
}
