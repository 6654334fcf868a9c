//go:build unix

package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/modeltest"
)

func TestRepairPrefersEmbeddedAgent(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags              []string
		config             map[string]any
		requests, launches int
		refusal            string
	}{
		"granted":         {flags: []string{"--grant"}, requests: 2},
		"not granted":     {launches: 1},
		"another named":   {flags: []string{"--grant"}, config: map[string]any{"repair.agent": "codex"}, launches: 1},
		"named, no grant": {flags: []string{"--agent", "embedded"}, refusal: "needs --grant"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Fix: true})
			edit := must(json.Marshal(map[string]string{"path": w.config(), "old": badKey, "new": ""}))
			model := modeltest.Start(t, modeltest.Step{Tool: "edit", Input: edit}, modeltest.Step{Text: "Removed the key."})
			w.configure(tc.config)
			w.addToConfig(fmt.Sprintf("  agents: {defaults: {model: 'p/m'}}, models: {providers: {p: {api: 'anthropic-messages', baseUrl: %q, apiKey: %q}}},\n",
				model.URL, rand.Text()))
			w.run(append([]string{"once", "--repair"}, tc.flags...)...)
			if tc.refusal != "" {
				w.want(incident.Unrepaired, 1, tc.refusal) // Doctor was tried first
			} else {
				w.want(incident.Repaired, 1)
			}
			w.wantLaunches(tc.launches)
			if got := len(model.Requests()); got != tc.requests {
				t.Errorf("the model got %d requests, want %d", got, tc.requests)
			}
		})
	}
}
