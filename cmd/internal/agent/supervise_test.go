package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// scripted supervises replayed captures, of which the last repeats, and returns what each run was given.
func scripted(ctx context.Context, t Turn, scenarios ...string) (s Supervised, given []Turn) {
	t.Prompt = "Repair it."
	s = must(supervise(ctx, t, func(next Turn) (Result, error) {
		scenario := scenarios[min(len(given), len(scenarios)-1)]
		given = append(given, next)
		if scenario == "crash" {
			return replay(next, "", "no such session", keeper.Result{ExitCode: 1}), nil
		}
		return replay(next, capture(t.Agent.Name, scenario), "", keeper.Result{}), nil
	}))
	return s, given
}

func TestWhatArmsAPostMortem(t *testing.T) {
	for first, want := range map[string][]Outcome{
		"tool": {Replied}, "default-perms": {Denied}, "cap-budget": {SystemAborted},
		"empty": {NoReply, Replied}, "http-401": {ProviderError, Replied}, "crash": {SystemAborted, Replied},
	} {
		s, _ := scripted(t.Context(), turnOf(Claude), first, "tool")
		if !slices.EqualFunc(s.Record().Turns(), want, func(r Result, o Outcome) bool { return r.Outcome == o }) {
			t.Errorf("%s: got %+v", first, s.Turns)
		}
	}
	if needsPostMortem(Result{Outcome: TimedOut}) || needsPostMortem(Result{Outcome: OperatorAborted}) {
		t.Error("a deliberate stop arms one")
	}
}

func TestProbesResumeOrRestate(t *testing.T) {
	var s Supervised
	var given []Turn
	synctest.Test(t, func(t *testing.T) { s, given = scripted(t.Context(), turnOf(Codex), "empty", "crash", "http-500") })
	if len(given) != 1+maxProbes || s.Last.Outcome != ProviderError {
		t.Fatalf("got %+v", s)
	}
	first := s.Turns[0]
	if p := given[1]; p.Resume != first.Conversation || p.Prior != first.Usage || p.Prompt != PostMortemPrompt(first.Summary()) {
		t.Errorf("the first probe was %+v", p)
	}
	if p := given[2]; p.Resume != "" || p.Prior.Tokens() != 0 || !strings.HasSuffix(p.Prompt, "Repair it.") {
		t.Errorf("after a refused resume, the probe was %+v", p)
	}
	if p := given[3]; p.Resume == "" || !strings.HasSuffix(p.Prompt, "Repair it.") {
		t.Errorf("in a conversation with no work, the probe was %+v", p)
	}
}

func TestWhatPreventsAProbe(t *testing.T) {
	vetoed := turnOf(Pi)
	vetoed.Veto = func(r Result) bool { return r.Class == ClassAuth }
	if s, _ := scripted(t.Context(), vetoed, "empty", "http-401"); len(s.Turns) != 2 {
		t.Errorf("a veto: %d turns", len(s.Turns))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s, _ := scripted(ctx, turnOf(Pi), "empty"); len(s.Turns) != 1 {
		t.Errorf("a cancellation: %d turns", len(s.Turns))
	}
	s, err := supervise(t.Context(), turnOf(Pi), func(Turn) (Result, error) { return Result{Outcome: NoReply}, keeper.ErrUnproven })
	if len(s.Turns) != 1 || !errors.Is(err, keeper.ErrUnproven) {
		t.Errorf("an unproven tree: %d turns, %v", len(s.Turns), err)
	}
}

func TestProbesShareTheCostCap(t *testing.T) {
	turn := turnOf(Claude)
	each := *replay(turn, capture(Claude, "empty"), "", keeper.Result{}).Usage.CostUSD
	turn.MaxCostUSD = 2 * each
	s, given := scripted(t.Context(), turn, "empty")
	if len(given) != 2 || given[1].MaxCostUSD != each || !s.CostCapped || s.CostUnknown || *s.Usage.CostUSD != 2*each {
		t.Errorf("got %+v", s)
	}
	if s, _ := scripted(t.Context(), turnOf(Claude), "cap-budget"); !s.Last.CostCapped {
		t.Errorf("Claude Code's own stop gave %+v", s.Last)
	}
	if sum := Total([]Result{{Worked: true}, s.Last}); sum.CostUSD != nil {
		t.Errorf("work of unknown cost was counted as free: %v", *sum.CostUSD)
	}
}

func TestTheCostCapStopsOnlyATurnThatGoesOn(t *testing.T) {
	t.Parallel()
	for _, name := range []Name{Pi, OpenCode} {
		stream := capture(name, "tool")
		turn, _ := fake{Stdout: stream, Hang: true}.turn(t, name)
		turn.MaxCostUSD = 0.001
		if r, err := Run(t.Context(), nil, turn); err != nil || r.Outcome != SystemAborted || !r.CostCapped {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
		turn.MaxCostUSD = *replay(turn, stream, "", keeper.Result{}).Usage.CostUSD
		_, out, _ := turn.prepare()
		out.abort = func(err error) { t.Errorf("%s: the last request reached the cap: %v", name, err) }
		must(out.stdout().Write([]byte(stream)))
	}
}
