//go:build crash && linux

package main

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Invariants 4 and 6: a failure is neither lost nor doubled, and nothing is launched unasked.
func TestCrashDuringIntake(t *testing.T) {
	crashMatrix(t, func(t *testing.T) scenario {
		const copies = 3
		w := e2etest.New(t)
		w.AddToConfig(fake.BadKey)
		f := w.Captured("invalid-config")
		for range copies {
			w.Fail(f)
		}
		return scenario{world: w, run: []string{"once"}, next: []string{"once"}, check: func(crash) {
			all := w.Incidents()
			if len(all) != 1 || all[0].State != incident.HandedOff || all[0].Copies != copies {
				t.Fatalf("incidents: %+v", all)
			}
			e2etest.WantText(t, e2etest.Read(all[0].PromptPath), "invalid-config")
			w.WantChanges()
			w.WantLaunches(0)
		}}
	})
}

// Invariants 1 to 5: the remedy and the agent run at most once, and the verdict is the installation's state.
func TestCrashDuringARepair(t *testing.T) {
	crashMatrix(t, func(t *testing.T) scenario {
		w := e2etest.NewBroken(t, fake.Turn{Children: true, Fix: true})
		run := []string{"once", "--repair"}
		return scenario{world: w, run: run, next: run, check: func(cut crash) {
			all, remedies, agents := w.Incidents(), len(w.Changes()), w.Launches()
			if len(all) != 1 || all[0].Attempts != 1 || remedies > 1 || agents > 1 {
				t.Fatalf("%d remedies and %d agents ran for %+v", remedies, agents, all)
			}
			// An agent that outlives its keeper may mend the config after the verdict.
			late := cut.victim != theOwner && cut.moment == "after start"
			switch state := all[0].State; {
			case cut == crash{} && (state != incident.Repaired || remedies != 1):
				t.Fatalf("undisturbed, %d remedies ran for %+v", remedies, all)
			case state == incident.Repaired && !w.ConfigInvalid():
			case state == incident.Unrepaired && (w.ConfigInvalid() || late):
			default:
				t.Fatalf("the config is invalid: %v, but the incident is %+v", w.ConfigInvalid(), all[0])
			}
		}}
	})
}

// Invariant 4: the alert arrives. It does so twice only if the kill fell between its sending and the note of that.
func TestCrashDuringANotification(t *testing.T) {
	crashMatrix(t, func(t *testing.T) scenario {
		w := e2etest.NewBroken(t)
		bot := w.Telegram()
		return scenario{world: w, run: []string{"once"}, next: []string{"once"}, check: func(cut crash) {
			texts := bot.Texts()
			distinct := map[string]bool{}
			for _, text := range texts {
				distinct[text] = true
			}
			e2etest.WantText(t, strings.Join(texts, "\n"), "Cause: invalid-config", "needs you")
			if repeats := len(texts) - len(distinct); repeats > 1 || repeats > 0 && cut == (crash{}) {
				t.Fatalf("sent %q", texts)
			}
			var status statusResult
			if w.Decode(&status, "status"); len(status.Messages) > 0 {
				t.Fatalf("undelivered: %+v", status.Messages)
			}
		}}
	})
}

// Invariants 1 to 3 and 7: a task ends verified, with one follow-up. Only the turn that was
// cut runs again, and the goal as typed does not stay behind.
func TestCrashDuringATask(t *testing.T) {
	crashMatrix(t, func(t *testing.T) scenario {
		w, secret := e2etest.NewScripted(t, fake.Turn{Children: true}), "ghp_"+strings.Repeat("a1B2", 9)
		w.ScriptOthers(fake.Turn{Say: e2etest.Finish.Say, Write: map[string]string{"result": ""}})
		run := []string{"auto", "make the result with " + secret, "--verify", "[ -e result ]", "--on-done", "goal celebrate"}
		return scenario{world: w, run: run, next: []string{"once"}, check: func(cut crash) {
			e2etest.Must(0, filepath.WalkDir(w.Home(".clawtriage"), func(path string, _ fs.DirEntry, err error) error {
				if strings.Contains(e2etest.Read(path), secret) {
					t.Errorf("the secret stayed in %s", path)
				}
				return err
			}))
			all := w.Tasks()
			if len(all) == 0 && cut.nth == 1 && w.Launches() == 0 && len(w.Claims()) == 0 {
				return // killed before it had accepted the task
			}
			if len(all) != 2 || all[0].State != task.Done || all[1].State != task.Done || all[1].Next != all[0].ID {
				t.Fatalf("tasks:\n%s", w.Run("auto", "status"))
			}
			e2etest.WantText(t, all[1].Reason, "verified")
			if turns, ran := all[0].Turns+all[1].Turns, w.Launches(); turns > 4 || ran > 4 || cut == (crash{}) && ran != 3 {
				t.Fatalf("%d agents ran in %d turns, for 3 turns of work", ran, turns)
			}
		}}
	})
}

func resumePausedTasks(w *e2etest.World) {
	for _, t := range w.Tasks() {
		if t.State == task.Paused {
			w.Run("auto", "resume", string(t.ID))
		}
	}
}
