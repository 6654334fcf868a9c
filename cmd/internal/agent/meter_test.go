package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/redact"
)

// meteredStream has started a turn of Codex with a cap of $1.50, whose rollout has a request of $1 for each item.
func meteredStream(t *testing.T, items ...string) *Stream {
	t.Helper()
	home, rollout := t.TempDir(), ""
	for i, item := range items {
		rollout += fmt.Sprintf(`{"type":"response_item","payload":{"type":%q}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d}}}}
`, item, i+1)
	}
	files := fstest.MapFS{"sessions/2026/01/02/rollout-2026-01-02T03-04-05-id.jsonl": {Data: []byte(rollout + `{"type":"cut`)}}
	if err := os.CopyFS(home, files); err != nil {
		t.Fatal(err)
	}
	_, s, err := Turn{
		Agent: Agent{Name: Codex, Driver: Drivers[Codex]}.Priced(Price{Input: 1e6}), Env: []string{"CODEX_HOME=" + home},
		MaxCostUSD: 1.5, Redactor: redact.New(redact.Options{}),
	}.prepare()
	if err != nil {
		t.Fatal(err)
	}
	s.outLine([]byte(`{"type":"thread.started","thread_id":"id"}`))
	return s
}

func TestCapStopsCodexThoughItPrintsNothing(t *testing.T) {
	t.Parallel()
	s := meteredStream(t, "function_call_output", "function_call_output")
	ctx, abort := context.WithCancelCause(t.Context())
	s.abort = abort
	if s.watch(ctx, 0); !errors.Is(context.Cause(ctx), costCap) {
		t.Errorf("the turn ended with %v", context.Cause(ctx))
	}
}

func TestLastRequestOfCodexIsCountedAndNotCut(t *testing.T) {
	t.Parallel()
	s := meteredStream(t, "function_call_output", "message")
	if s.meter(false) {
		t.Error("the cap stops a turn that is about to end")
	}
	if r := s.finish(keeper.Result{ExitCode: 1}, nil); FormatCost(r.Usage.CostUSD) != "$2.0000" {
		t.Errorf("a turn that did not tell its usage cost %s", FormatCost(r.Usage.CostUSD))
	}
}
