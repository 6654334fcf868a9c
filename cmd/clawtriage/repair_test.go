//go:build unix

package main

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// Invariants 3 and 5: an agent runs pinned and marked, and health and the update are two facts.
func TestAgentRepairs(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Fix: true})
			if name == "codex" {
				w.uninstall("claude")
			}
			w.run("once", "--repair")
			inc := w.want(incident.Repaired, 1, "healthy on "+installed, "did not complete")
			l, c := w.launch(1), w.wantClaim(claims.Released)
			if l.Agent != name || slices.Contains(l.Args, "--safe-mode") != (name == "claude") {
				t.Errorf("launched %s %q", l.Agent, l.Args)
			}
			for variable, want := range map[string]string{
				"OPENCLAW_STATE_DIR": w.state(), "OPENCLAW_CONFIG_PATH": w.config(), "OPENCLAW_WORKSPACE_DIR": w.state("workspace"),
				"OPENCLAW_SHELL": "exec", claims.MarkerEnv: string(c.ID),
			} {
				if got := l.Env.Get(variable); got != want {
					t.Errorf("%s = %q, want %q", variable, got, want)
				}
			}
			wantText(t, l.Prompt, "invalid-config", "Unrecognized key")
			if inc.Update != incident.Incomplete {
				t.Errorf("the update is %q", inc.Update)
			}
			w.quiet("once", "--repair")
		})
	}
}

// Invariant 5: only checks can say repaired. However the agent ends, no other is tried.
func TestOnlyChecksGiveTheVerdict(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		turn   turn
		state  incident.State
		reason string
	}{
		"its word":       {turn{Say: "I fixed it, and every check passes."}, incident.Unrepaired, "failing checks: doctor"},
		"denied":         {turn{Capture: "default-perms"}, incident.Unrepaired, "--grant"},
		"no login":       {turn{Capture: "http-401", Exit: 1}, incident.Unrepaired, "not logged in"},
		"fix, then fail": {turn{Fix: true, Capture: "http-529", Exit: 1}, incident.Repaired, "healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, tc.turn)
			w.run("once", "--repair")
			w.want(tc.state, 1, tc.reason)
			w.quiet("once", "--repair")
			w.wantLaunches(1 + tc.turn.Exit) // a provider's error earns a post-mortem
			if first, last := w.launch(1), w.launch(1+tc.turn.Exit); first.Agent != last.Agent {
				t.Errorf("%s was tried after %s", last.Agent, first.Agent)
			}
		})
	}
}

// Invariant 5: going back beyond the version before the update is no repair.
func TestDowngradeIsNoRepair(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true, Run: [][]string{{"npm", "install", "openclaw@2026.9.1"}}})
	w.run("once", "--repair")
	w.want(incident.Unrepaired, 1, "failing checks: version")
}

// Invariants 6 and 7: a remedy that works spends nothing, and its config diff holds no secret.
func TestRemedyComesBeforeAnAgent(t *testing.T) {
	t.Parallel()
	w, secret := newWorld(t), rand.Text()
	w.addToConfig(staleKey + `  hooks: { token: "` + secret + "\" },\n")
	before := read(w.config())
	w.fail(w.captured("invalid-config"))
	out := w.run("once", "--repair")
	inc := w.want(incident.Repaired, 1, "ran openclaw doctor --fix")
	w.wantChanges("openclaw doctor --fix --non-interactive")
	w.wantLaunches(0)

	var detail display.Detail
	w.decode(&detail, "show", string(inc.ID))
	attempt := detail.AttemptLog[0]
	wantText(t, out, attempt.ConfigCopy)
	out += w.run("show", string(inc.ID))
	wantText(t, out, "-"+staleKey, "hooks:")
	if strings.Contains(out+attempt.ConfigDiff, secret) {
		t.Errorf("the diff leaks the token:\n%s", out)
	}
	if read(attempt.ConfigCopy) != before || must(os.Stat(attempt.ConfigCopy)).Mode().Perm() != 0o600 {
		t.Error("the config's copy is not exact and owner-only")
	}
}

// Invariant 4: a remedy and the agent after it are one attempt.
func TestRemedyAndAgentAreOneAttempt(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true, Fix: true})
	p := w.start("once", "--repair", "--agent", "codex")
	if l := w.launch(1); l.Agent != "codex" {
		t.Errorf("launched %s", l.Agent)
	}
	w.wantChanges("openclaw doctor --fix")
	// A failure that begins meanwhile joins the incident.
	w.fail(w.captured("source-unreachable"))
	w.release(1)
	p.wait(0)
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
	if all := w.incidents(); len(all) != 1 {
		t.Errorf("incidents: %+v", all)
	}
}

// Invariant 6: the package is reinstalled only if config allows, and granted only if it is what is broken.
func TestBrokenPackage(t *testing.T) {
	t.Parallel()
	broken := func(t *testing.T) *world {
		w := newWorld(t)
		must(0, os.Remove(w.pkg(coreChunk)))
		w.fail(w.captured("source-unreachable"))
		return w
	}
	t.Run("reinstall", func(t *testing.T) {
		t.Parallel()
		w := broken(t)
		w.configure(map[string]any{"repair.reinstall": true})
		w.run("once", "--repair")
		w.want(incident.Repaired, 1, "openclaw@"+installed)
		w.wantChanges("npm install --global --prefix " + w.home(".npm-global"))
		w.wantLaunches(0)
	})
	t.Run("grant", func(t *testing.T) {
		t.Parallel()
		w := broken(t)
		w.run("once", "--repair", "--grant")
		w.wantChanges()
		wantText(t, strings.Join(w.launch(1).Args, " "), w.state(), w.pkg())
	})
	t.Run("sound package", func(t *testing.T) {
		t.Parallel()
		w := brokenWorld(t)
		w.run("once", "--repair", "--grant")
		if args := strings.Join(w.launch(1).Args, " "); !strings.Contains(args, w.state()) || strings.Contains(args, w.pkg()) {
			t.Errorf("granted: %s", args)
		}
	})
}

// Invariants 5 and 6: an incident is resolved once the checks pass and the update has succeeded, and no sooner.
func TestIncidentResolvesByItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	f := w.captured("invalid-config")
	w.addToConfig(badKey)
	openclawtest.WriteRun(t, w.state(), openclawtest.Run{ID: f.Result.RunID, Reason: "invalid-config", Target: "2026.9.7", Time: time.Now().Add(-time.Minute)})
	w.fail(f)
	w.run("once")
	w.want(incident.HandedOff, 0, "--repair")

	w.dropFromConfig(badKey)
	w.run("once")
	w.want(incident.HandedOff, 0, "healthy on 2026.9.6; the update to 2026.9.7 did not complete")

	w.install("2026.9.7")
	wantText(t, w.run("once"), "is resolved")
	w.quiet("once")
	w.wantChanges()
}

// Invariant 5: a Node that fits the installed package says nothing of the update's target.
func TestNodeCauseStandsUntilTheUpdateCompletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fail(w.captured("node-unsupported"))
	causeCheck := func() check.Check {
		w.run("once")
		var detail display.Detail
		w.decode(&detail, "show", string(w.newest().ID))
		return detail.Report.Of(check.Cause)
	}
	wantText(t, causeCheck().Detail, "target may need a newer one")
	w.install("2026.9.7")
	wantText(t, causeCheck().Detail, "gone away")
}

// Invariant 4: only the operator grants another attempt, one for each retry.
func TestRetryAndDismiss(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{}, turn{Block: true, Fix: true})
	w.run("once", "--repair")
	id := string(w.want(incident.Unrepaired, 1).ID)
	w.run("dismiss", id[:4])
	w.quiet("once", "--repair")
	w.want(incident.Dismissed, 1)

	w.run("retry", id)
	w.run("retry", id)
	p := w.start("once", "--repair")
	w.launch(2)
	wantText(t, w.start("dismiss", id).wait(1), "it is working")
	w.release(2)
	p.wait(0)
	w.want(incident.Repaired, 2)
	wantText(t, w.start("retry", id).wait(1), "it is repaired")
}
