//go:build real

package realtest

import (
	"encoding/json"
	"strings"
)

// These types restate the documented JSON instead of importing the program's
// own, so that a renamed field fails a test.

type incident struct {
	ID           string   `json:"id"`
	Installation string   `json:"installation"`
	State        string   `json:"state"`
	Reason       string   `json:"reason"`
	Cause        string   `json:"cause"`
	RunID        string   `json:"runId"`
	Copies       int      `json:"copies"`
	Attempts     int      `json:"attempts"`
	PromptPath   string   `json:"promptPath"`
	Commands     []string `json:"commands"`
}

type claim struct {
	ID           string `json:"id"`
	Installation string `json:"installation"`
	BootID       string `json:"bootId"`
	State        string `json:"state"`
	Owner        struct {
		PID      int    `json:"pid"`
		Liveness string `json:"liveness"`
	} `json:"owner"`
	Keeper struct {
		PID int `json:"pid"`
	} `json:"keeper"`
}

// configure saves clawtriage's own config.
func (h *home) configure(json5 string) { h.write(".clawtriage/config.json5", json5) }

func (h *home) clawtriage(args ...string) result {
	h.t.Helper()
	return h.run("", binary, args...)
}

// wantOnlyProblem requires debug check to find one problem, and so no damage beside it.
func (h *home) wantOnlyProblem(phrase string) {
	h.t.Helper()
	r := h.clawtriage("debug", "check", "--json")
	var check struct{ Problems []string }
	must(h.t, json.Unmarshal([]byte(r.stdout), &check))
	if r.exit != 1 || len(check.Problems) != 1 || !strings.Contains(check.Problems[0], phrase) {
		h.t.Fatalf("want only %q from %s", phrase, r)
	}
}

// incidents returns what status lists, newest first.
func (h *home) incidents() []incident {
	h.t.Helper()
	var status struct{ Incidents []incident }
	h.clawtriage("status", "--json").ok().decode(&status)
	return status.Incidents
}

// claims returns what debug claims lists, newest first.
func (h *home) claims() []claim {
	h.t.Helper()
	var debug struct{ Claims []claim }
	h.clawtriage("debug", "claims", "--json").ok().decode(&debug)
	return debug.Claims
}
