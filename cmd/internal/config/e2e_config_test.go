//go:build unix

package config_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const typo = `unknown key "retension"; did you mean "retention"?`

// configure writes a config of some text and then a notifier.
func configure(w *e2etest.World, bot *notifytest.Telegram, text string) {
	e2etest.Write(w.Own("config.json5"),
		fmt.Sprintf("{\n%s\nnotify: {telegram: {chat: 42, token: %q, baseUrl: %q}},\n}", text, bot.Token, bot.URL))
}

// Invariants 6 and 10: the failure is told, and its attempt is kept until the config is sound.
func TestAFaultyConfigStillDiagnosesAndAlerts(t *testing.T) {
	t.Parallel()
	for text, fault := range map[string]string{
		"retension: {days: 400},":     typo,
		"repair: {maxCostUsd: '$2'},": "repair.maxCostUsd cannot be a JSON string",
		"repair: {maxCostUsd: 2}":     "line 3",
	} {
		t.Run(text[:3], func(t *testing.T) {
			t.Parallel()
			w, bot := e2etest.NewBroken(t, fake.Turn{Fix: true}), notifytest.NewTelegram(t)
			configure(w, bot, text)
			e2etest.WantText(t, w.Start("once", "--repair").Wait(1), "invalid-config", fault)
			w.AwaitMessage(bot, "invalid-config")
			w.Want(incident.HandedOff, 0, "own config has a fault")
			w.WantChanges()
			w.WantLaunches(0)

			configure(w, bot, "")
			w.Run("once", "--repair")
			w.Want(incident.Repaired, 1)
		})
	}
}

// Invariant 10: a failure that came while no notifier could be understood is told once one can.
func TestAnAlertWaitsForItsNotifier(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	bot := w.Telegram()
	w.Run("once")
	e2etest.Write(w.Own("config.json5"), "{notify: {telegram: {chat 42}}}")
	w.AddToConfig(fake.BadKey)
	w.Fail(w.Captured("invalid-config"))
	e2etest.WantText(t, w.Start("once").Wait(1), "invalid-config", "line 1")
	configure(w, bot, "")
	w.Run("once")
	w.AwaitMessage(bot, "invalid-config")
}

// Invariants 6 and 10: watch alerts by its earlier config, and repairs once the edit is corrected.
func TestWatchLaunchesNothingAfterAFaultyEdit(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Script(fake.Turn{Fix: true})
	bot := w.Telegram()
	e2etest.Write(w.State("logs/support/hint"), "")
	p := w.Start("watch", "--repair")
	w.AwaitOutput(p, "Watching")
	e2etest.Write(w.Own("config.json5"), "{retension: {}}")
	w.AwaitOutput(p, "did you mean")
	w.AddToConfig(fake.BadKey)
	w.Fail(w.Captured("invalid-config"))
	w.AwaitMessage(bot, "own config has a fault")
	w.WantChanges()
	w.WantLaunches(0)
	configure(w, bot, "")
	w.AwaitMessage(bot, "is repaired")
}

// Invariants 4 and 6: the mistyped key may be a limit, so no task starts and nothing is pruned.
func TestAFaultyConfigStartsNoTaskAndPrunesNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Fail(w.Captured("invalid-config"))
	w.Run("once")
	w.Run("dismiss", string(w.Newest().ID))
	w.Run("auto", "tidy up", "--detach", "--agent", "claude")
	w.Configure(map[string]any{"retention.days": 1e-9, "maxCostUSD": 1})
	w.Start("once").Wait(1)
	w.WantLaunches(0)
	if state := w.Task().State; state != task.Queued || len(w.Incidents()) != 1 {
		t.Errorf("the task is %s, and the incidents are %v", state, w.Incidents())
	}
	e2etest.WantText(t, w.Start("auto", "tidy more", "--agent", "claude").Wait(1), `did you mean "maxCostUsd"`)
	w.Run("auto", "stop")
}

// A repair that was asked for from chat is still wanted once the config is corrected.
func TestARequestOutlastsAFaultyConfig(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	w.Run("once")
	store := incident.Open(e2etest.Must(home.Open(w.Env)))
	e2etest.Must(store.RequestRepair(w.Newest().ID, incident.Request{By: "a user", Grant: true}))
	w.Configure(map[string]any{"retension": 1})
	w.Start("once").Wait(1)
	w.Want(incident.Queued, 0, "own config has a fault")
	w.Configure(nil)
	w.Run("once")
	w.Want(incident.Repaired, 1)
}

func TestReadingCommandsMentionAFaultyConfig(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Write(w.Own("config.json5"), "{retension: {}}")
	e2etest.Write(w.Home("failure.json"), string(e2etest.Must(json.Marshal(w.Captured("invalid-config")))))
	for _, command := range []string{"status", "auto status", "debug claims", "explain failure.json", "redact failure.json"} {
		e2etest.WantText(t, w.Run(strings.Fields(command)...), "retension")
	}
	for _, command := range []string{"debug check", "setup check"} {
		e2etest.WantText(t, w.Start(strings.Fields(command)...).Wait(1), typo)
	}
	if out := w.Run("help") + w.Run("debug", "fsm") + w.Run("demo"); strings.Contains(out, "retension") {
		t.Error(out)
	}
	var status struct{ Warnings []string }
	w.Decode(&status, "status")
	if !slices.ContainsFunc(status.Warnings, func(text string) bool { return strings.Contains(text, typo) }) {
		t.Errorf("warnings: %q", status.Warnings)
	}
}
