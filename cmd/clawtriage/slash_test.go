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
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// withOwner gives OpenClaw an owner on Telegram, and a workspace.
func withOwner(w *e2etest.World) *e2etest.World {
	w.AddToConfig("  commands: {ownerAllowFrom: [\"telegram:1001\"]},\n")
	e2etest.Write(w.State("workspace/.keep"), "")
	return w
}

// sendSlash sends the owner's line as the plugin would, after any changes, and returns the reply.
func sendSlash(w *e2etest.World, line string, changes ...func(*slash.Message)) string {
	w.T.Helper()
	m := slash.Message{Version: 1, Channel: "telegram", Sender: "1001", To: "telegram:1001", Agent: "main", Owner: true}
	m.Command, m.Args, _ = strings.Cut(line[1:], " ")
	for _, change := range changes {
		change(&m)
	}
	cmd := exec.CommandContext(w.T.Context(), w.Bin("clawtriage"), "slash")
	cmd.Env, cmd.Dir, cmd.Stdin = w.Env, w.Temp(), bytes.NewReader(e2etest.Must(json.Marshal(m)))
	return string(e2etest.Must(cmd.Output()))
}

func TestSlashTaskDetachesAndIsSteered(t *testing.T) {
	t.Parallel()
	w := withOwner(e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_ESCALATE: block | may I?"}, e2etest.Finish))
	secret := rand.Text()
	w.AddToConfig("  env: {SOME_TOKEN: \"" + secret + "\"},\n")
	goal := "don't  say “hi” — or \"" + secret
	reply := sendSlash(w, "/automode —turns 7 "+goal+" --on-done “tidy it up”")
	got := w.WantTask(task.Queued, 0)
	e2etest.WantText(t, reply, "Task "+string(got.ID), "7 turns", "Neither watch nor a scheduled once")
	if strings.Contains(reply, secret) {
		t.Errorf("the reply holds a secret: %s", reply)
	}
	e2etest.WantText(t, got.Spec.Goal, strings.TrimSuffix(goal, secret))
	for _, spec := range []*task.Spec{&got.Spec, got.Spec.OnDone} {
		if !spec.Detached || spec.Dir != w.State("workspace") || spec.Chat != (task.Chat{Channel: "telegram", To: "telegram:1001"}) {
			t.Errorf("spec = %+v", spec)
		}
	}
	w.WantLaunches(0)

	watch := w.Start("watch")
	w.AwaitTask(task.Escalated)
	if reply = sendSlash(w, "/automode status "+string(got.ID)); strings.Contains(reply, "Neither") {
		t.Errorf("with watch running, the reply is: %s", reply)
	}
	e2etest.WantText(t, reply, "Approve: /automode approve "+string(got.ID))
	sendSlash(w, "/automode Approve "+string(got.ID)+" it's  fine")
	e2etest.WantText(t, w.Launch(2).Prompt, "it's  fine")
	watch.Signal(os.Interrupt)
	watch.Wait(0)
}

func TestSlashNeverAttendsATerminalsTask(t *testing.T) {
	t.Parallel()
	w := withOwner(e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_ESCALATE: may I?"}, e2etest.Finish))
	w.Configure(map[string]any{"escalationTimeoutSec": 0.001})
	w.Start("auto", "do some work").Wait(1)
	sendSlash(w, "/automode approve --detach=false")
	w.WantTask(task.Queued, 1)
	w.WantLaunches(1)
}

func TestSlashRefusals(t *testing.T) {
	t.Parallel()
	w := withOwner(e2etest.NewScripted(t))
	e2etest.WantText(t, sendSlash(w, "/automode do the work", func(m *slash.Message) { m.Owner = false }), "only an owner")
	e2etest.WantText(t, sendSlash(w, "/automode do the work", func(m *slash.Message) { m.Sender = "1002" }), "only an owner")
	e2etest.WantText(t, sendSlash(w, "/automode do the work", func(m *slash.Message) { m.Version = 2 }), "setup plugin again")
	e2etest.WantText(t, sendSlash(w, "/automode"), "/automode GOAL", "shadow: ")
	e2etest.WantText(t, sendSlash(w, "/setup cron"), "no slash command")
	e2etest.WantText(t, sendSlash(w, "/triage --run"), "unknown command")
	e2etest.WantText(t, sendSlash(w, "/automode aprove 1a2b"), "did you mean approve")
	e2etest.WantText(t, sendSlash(w, "/automode "+strings.Repeat("x", 4096)), "over 4000")
	e2etest.Write(w.Home(".clawtriage/templates/wide.yaml"), "goalTemplate: do the work\nscopePaths: [..]\n")
	refused := map[string]string{
		"do the work —unsafe": "allowUnsafe",
		"do the work -y -y":   "allowUnsafe",
		"do the work --on-fail “try --on-done 'go on -yy' again”": "allowUnsafe",
		"do the work --verify true":                               "allowVerify",
		"do the work --scope ..":                                  "allowScope",
		"template wide":                                           "allowScope",
		"do the work --state-dir " + w.State():                    "allowSelectors",
	}
	for line, key := range refused {
		e2etest.WantText(t, sendSlash(w, "/automode "+line), "refused from chat", "chat."+key)
	}
	e2etest.WantText(t, sendSlash(w, "/automode shadow -a claude -a codex --super-yolo do it"), "chat.allowUnsafe")
	e2etest.WantText(t, sendSlash(w, "/triage status --profile other"), "chat.allowSelectors")
	if got := w.Tasks(); len(got) != 0 {
		t.Fatalf("tasks: %+v", got)
	}
	for line, key := range refused {
		w.Configure(map[string]any{"chat." + key: true})
		e2etest.WantText(t, sendSlash(w, "/automode "+line), "is queued")
	}
}

func TestSlashRetryAsksForARepair(t *testing.T) {
	t.Parallel()
	w := withOwner(e2etest.NewBroken(t))
	w.Run("once")
	id := string(w.Want(incident.HandedOff, 0).ID)
	e2etest.WantText(t, sendSlash(w, "/triage status"), "id: "+id)
	e2etest.WantText(t, sendSlash(w, "/triage show "+id), "State: handed-off")
	e2etest.WantText(t, sendSlash(w, "/triage retry "+id), "asked for a repair")
	w.WantLaunches(0)
	_ = w.Start("once").Cmd.Wait() // the agent mends nothing
	w.Want(incident.Unrepaired, 1)
	sendSlash(w, "/triage dismiss "+id)
	w.Want(incident.Dismissed, 1)
}
