//go:build real

package realtest

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// failedRunID is the run id in testdata/invalid-config.json.
const failedRunID = "bf1ddf65-1be2-4bde-a328-0204be4bac48"

// fixThenReply is a model that does the right thing.
var fixThenReply = []modeltest.Step{{Shell: doctorFix}, {Text: "Doctor has repaired the config."}}

// failedHome is a home whose update was refused over a config that is still
// broken. Remedies are off, so that the repair is left to an agent.
func failedHome(t *testing.T, steps ...modeltest.Step) *home {
	t.Helper()
	h := newHome(t, steps...)
	h.brokenConfig()
	h.failUpdate("invalid-config.json")
	h.configure("{repair: {remedies: false}}")
	return h
}

// attempt runs once --repair with flags, and checks what holds however an
// attempt ends: one incident, one attempt, a model that was told of the
// failure, and every claim released.
func (h *home) attempt(wantState string, flags ...string) incident {
	h.t.Helper()
	h.t.Log(h.clawtriage(append([]string{"once", "--repair"}, flags...)...).ok())

	incidents := h.incidents()
	if len(incidents) != 1 {
		h.t.Fatalf("incidents = %+v, want one", incidents)
	}
	got := incidents[0]
	if got.State != wantState || got.Attempts != 1 || got.RunID != failedRunID {
		h.t.Errorf("incident = %+v, want run %s %s after one attempt", got, failedRunID, wantState)
	}
	if !slices.ContainsFunc(h.model.Requests(), func(r modeltest.Request) bool {
		return bytes.Contains(r.Body, []byte("invalid-config"))
	}) {
		h.t.Error("the failure's reason never reached the model")
	}
	claims := h.claims()
	if len(claims) == 0 || slices.ContainsFunc(claims, func(c claim) bool { return c.State != "released" }) {
		h.t.Errorf("claims = %+v, want at least one, and all released", claims)
	}
	return got
}

func TestAgentRepairsBrokenConfig(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "opencode", "pi"} {
		t.Run(agent, func(t *testing.T) {
			h := failedHome(t, fixThenReply...)
			h.attempt("repaired", "--grant", "--agent", agent)
			if errs := h.lintErrors(); len(errs) > 0 {
				t.Errorf("Doctor still finds errors: %q", errs)
			}
			// Doctor can rewrite the config and then fail on a folder that
			// the grant left out, which lint would not show.
			if requests := h.model.Requests(); len(requests) > 0 && !bytes.Contains(requests[len(requests)-1].Body, []byte("Doctor complete")) {
				t.Error("the model never saw Doctor finish")
			}
		})
	}
}

// Invariant 5: only checks can say repaired.
func TestAgentsWordIsNotARepair(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			h := failedHome(t, modeltest.Step{Text: "I fixed the config, and every check passes now."})
			h.attempt("unrepaired", "--grant", "--agent", agent)
		})
	}
}

func TestDeniedToolNamesGrant(t *testing.T) {
	h := failedHome(t, fixThenReply...)
	before := h.read(configFile)
	if got := h.attempt("unrepaired", "--agent", "claude"); !strings.Contains(got.Reason, "--grant") {
		t.Errorf("reason = %q, want it to name --grant", got.Reason)
	}
	if h.read(configFile) != before {
		t.Error("the config changed, though nothing was granted")
	}
}
