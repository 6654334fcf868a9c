//go:build unix

package repair_test

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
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
			w := e2etest.NewBroken(t, fake.Turn{Fix: true})
			if name == "codex" {
				w.Uninstall("claude")
			}
			w.Run("once", "--repair")
			inc := w.Want(incident.Repaired, 1, "healthy on "+fake.Installed, "did not complete")
			l, c := w.Launch(1), w.WantClaim(claims.Released)
			if l.Agent != name || slices.Contains(l.Args, "--safe-mode") != (name == "claude") {
				t.Errorf("launched %s %q", l.Agent, l.Args)
			}
			for variable, want := range map[string]string{
				"OPENCLAW_STATE_DIR": w.State(), "OPENCLAW_CONFIG_PATH": w.Config(), "OPENCLAW_WORKSPACE_DIR": w.State("workspace"),
				"OPENCLAW_SHELL": "exec", claims.MarkerEnv: string(c.ID),
			} {
				if got := l.Env.Get(variable); got != want {
					t.Errorf("%s = %q, want %q", variable, got, want)
				}
			}
			e2etest.WantText(t, l.Prompt, "invalid-config", "Unrecognized key")
			if inc.Update != incident.Incomplete {
				t.Errorf("the update is %q", inc.Update)
			}
			w.Quiet("once", "--repair")
		})
	}
}

// Invariant 5: only checks can say repaired. However the agent ends, no other is tried.
func TestOnlyChecksGiveTheVerdict(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		turn   fake.Turn
		state  incident.State
		reason string
	}{
		"its word":       {fake.Turn{Say: "I fixed it, and every check passes."}, incident.Unrepaired, "failing checks: doctor"},
		"denied":         {fake.Turn{Capture: "default-perms"}, incident.Unrepaired, "--grant"},
		"no login":       {fake.Turn{Capture: "http-401", Exit: 1}, incident.Unrepaired, "not logged in"},
		"fix, then fail": {fake.Turn{Fix: true, Capture: "http-529", Exit: 1}, incident.Repaired, "healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "its word", "fix, then fail")
			t.Parallel()
			w := e2etest.NewBroken(t, tc.turn)
			w.Run("once", "--repair")
			w.Want(tc.state, 1, tc.reason)
			w.Quiet("once", "--repair")
			w.WantLaunches(1 + tc.turn.Exit) // a provider's error earns a post-mortem
			if first, last := w.Launch(1), w.Launch(1+tc.turn.Exit); first.Agent != last.Agent {
				t.Errorf("%s was tried after %s", last.Agent, first.Agent)
			}
		})
	}
}

// Invariant 5: going back beyond the version before the update is no repair.
func TestDowngradeIsNoRepair(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true, Run: [][]string{{"npm", "install", "openclaw@2026.9.1"}}})
	w.Run("once", "--repair")
	w.Want(incident.Unrepaired, 1, "failing checks: version")
}

// Invariants 6 and 7: a remedy that works spends nothing, and its config diff holds no secret.
func TestRemedyComesBeforeAnAgent(t *testing.T) {
	t.Parallel()
	w, secret := e2etest.New(t), rand.Text()
	w.AddToConfig(fake.StaleKey + `  hooks: { token: "` + secret + "\" },\n")
	before := e2etest.Read(w.Config())
	w.Fail(w.Captured("invalid-config"))
	out := w.Run("once", "--repair")
	inc := w.Want(incident.Repaired, 1, "ran openclaw doctor --fix")
	w.WantChanges("openclaw doctor --fix --non-interactive")
	w.WantLaunches(0)

	var detail display.Detail
	w.Decode(&detail, "show", string(inc.ID))
	attempt := detail.AttemptLog[0]
	out += w.Run("show", string(inc.ID))
	e2etest.WantText(t, out, attempt.ConfigCopy, "-"+fake.StaleKey, "hooks:")
	if strings.Contains(out+attempt.ConfigDiff, secret) {
		t.Errorf("the diff leaks the token:\n%s", out)
	}
	if e2etest.Read(attempt.ConfigCopy) != before || e2etest.Must(os.Stat(attempt.ConfigCopy)).Mode().Perm() != 0o600 {
		t.Error("the config's copy is not exact and owner-only")
	}
}

// Invariant 4: a remedy and the agent after it are one attempt.
func TestRemedyAndAgentAreOneAttempt(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Fix: true})
	p := w.Start("once", "--repair", "--agent", "codex")
	if l := w.Launch(1); l.Agent != "codex" {
		t.Errorf("launched %s", l.Agent)
	}
	w.WantChanges("openclaw doctor --fix")
	// The agent runs into the same failure again, which joins the incident.
	w.Fail(w.Captured("invalid-config"))
	w.Release(1)
	p.Wait(0)
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)
	if all := w.Incidents(); len(all) != 1 {
		t.Errorf("incidents: %+v", all)
	}
}

// Invariant 6: the package is reinstalled only if config allows, and granted only if it is what is broken.
func TestBrokenPackage(t *testing.T) {
	t.Parallel()
	broken := func(t *testing.T) *e2etest.World {
		w := e2etest.New(t)
		e2etest.Must(0, os.Remove(w.Pkg(fake.CoreChunk)))
		w.Fail(w.Captured("source-unreachable"))
		return w
	}
	t.Run("reinstall", func(t *testing.T) {
		t.Parallel()
		w := broken(t)
		w.Configure(map[string]any{"repair.reinstall": true})
		w.Run("once", "--repair")
		w.Want(incident.Repaired, 1, "installed "+fake.Installed+" anew")
		w.WantChanges("npm install --global --prefix " + w.Home(".npm-global"))
		w.WantLaunches(0)
	})
	t.Run("grant", func(t *testing.T) {
		t.Parallel()
		w := broken(t)
		w.Run("once", "--repair", "--grant")
		w.WantChanges()
		e2etest.WantText(t, strings.Join(w.Launch(1).Args, " "), w.State(), w.Pkg())
	})
	t.Run("sound package", func(t *testing.T) {
		t.Parallel()
		w := e2etest.NewBroken(t)
		w.Run("once", "--repair", "--grant")
		if args := strings.Join(w.Launch(1).Args, " "); !strings.Contains(args, w.State()) || strings.Contains(args, w.Pkg()) {
			t.Errorf("granted: %s", args)
		}
	})
}

// Invariants 5 and 6: an incident is resolved once the checks pass and the update has succeeded, and no sooner.
func TestIncidentResolvesByItself(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	f := w.Captured("invalid-config")
	w.AddToConfig(fake.BadKey)
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{ID: f.Result.RunID, Reason: "invalid-config", Target: "2026.9.7", Time: time.Now().Add(-time.Minute)})
	w.Fail(f)
	w.Run("once")
	w.Want(incident.HandedOff, 0, "clawtriage repair")

	w.DropFromConfig(fake.BadKey)
	w.Run("once")
	w.Want(incident.HandedOff, 0, "healthy on 2026.9.6; the update to 2026.9.7 did not complete")

	w.Install("2026.9.7")
	e2etest.WantText(t, w.Run("once"), "is resolved")
	w.Quiet("once")
	w.WantChanges()
}

// Invariant 5: a Node that fits the installed package says nothing of the update's target.
func TestNodeCauseStandsUntilTheUpdateCompletes(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Fail(w.Captured("node-unsupported"))
	causeCheck := func() check.Check {
		w.Run("once")
		var detail display.Detail
		w.Decode(&detail, "show", string(w.Newest().ID))
		return detail.Report.Of(check.Cause)
	}
	e2etest.WantText(t, causeCheck().Detail, "target may need a newer one")
	w.Install("2026.9.7")
	e2etest.WantText(t, causeCheck().Detail, "gone away")
}

// Invariant 4: only the operator grants another attempt, one for each retry.
func TestRetryAndDismiss(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{}, fake.Turn{Block: true, Fix: true})
	w.Run("once", "--repair")
	id := string(w.Want(incident.Unrepaired, 1).ID)
	w.Run("dismiss", id[:4])
	w.Quiet("once", "--repair")
	w.Want(incident.Dismissed, 1)

	w.Run("retry", id)
	w.Run("retry", id)
	p := w.Start("once", "--repair")
	w.Launch(2)
	e2etest.WantText(t, w.Start("dismiss", id).Wait(1), "it is working")
	w.Release(2)
	p.Wait(0)
	w.Want(incident.Repaired, 2)
	e2etest.WantText(t, w.Start("retry", id).Wait(1), "it is repaired")
}
