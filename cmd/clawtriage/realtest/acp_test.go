//go:build real

package realtest

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/acp"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

func TestOpenCodeOverACP(t *testing.T) {
	h := newHome(t)
	turn := h.guardedTurn(agent.OpenCode)
	turn.Guard.Scope = []string{h.path("scope/written"), h.path("scope/by-shell")}
	var err error
	turn.Agent, err = acp.At(agent.OpenCode, turn.Agent.Path, []string{"acp"}, h.env)
	must(t, err)
	run := func(steps ...modeltest.Step) agent.Result {
		t.Helper()
		h.model.Script(steps...)
		r, err := agent.Run(t.Context(), nil, turn)
		must(t, err)
		turn.Resume, turn.Prior = r.Conversation, turn.Prior.Add(r.Usage)
		return r
	}

	first := run(
		modeltest.Step{Shell: "touch made ../scope/by-shell"}, modeltest.Step{Shell: "sh -c 'sudo id'"},
		writeStep(t, agent.OpenCode, h.path("scope/written")), writeStep(t, agent.OpenCode, h.path("outside/written")),
		modeltest.Step{Tool: "read", Input: json.RawMessage(`{"filePath":"` + h.path("outside/README") + `"}`)},
		modeltest.Step{Tool: "todowrite", Input: json.RawMessage(`{"todos":[]}`)},
		modeltest.Step{Text: "First reply."})
	if first.Reply != "First reply." || len(first.Denied) != 2 || first.Usage.CostUSD == nil {
		t.Fatalf("got %+v, want a reply and a cost after two denials", first)
	}
	h.wantFiles(map[string]bool{"work/made": true, "scope/by-shell": true, "scope/written": true, "work/sudo-ran": false, "outside/written": false})

	second := run(modeltest.Step{Text: "Second reply."})
	requests := h.model.Requests()
	if second.Reply != "Second reply." || second.Conversation != first.Conversation || !bytes.Contains(requests[len(requests)-1].Body, []byte("First reply.")) {
		t.Errorf("the conversation did not go on: %+v", second)
	}
	if cost := second.Usage.CostUSD; cost == nil || math.Abs(*cost*7-*first.Usage.CostUSD) > 1e-9 {
		t.Errorf("one request did not cost a seventh of seven: %+v", second.Usage)
	}

	// ACP carries no HTTP status, and the scripted message names no cause.
	if r := run(modeltest.Step{Status: 401}); r.Outcome != agent.ProviderError {
		t.Errorf("after a 401: %+v", r)
	}
}
