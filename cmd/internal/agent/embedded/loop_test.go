//go:build unix

package embedded

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

type step = modeltest.Step

func eachAPI(t *testing.T, test func(*testing.T, api)) {
	t.Parallel()
	for _, a := range spoken {
		t.Run(string(a), func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

func TestRepairTurn(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := modeltest.Start(t,
			use(toolRead, map[string]any{"path": "$OPENCLAW_STATE_DIR/notes"}),
			use(toolEdit, map[string]any{"path": "notes", "old": "broken", "new": "mended"}),
			use(toolWrite, map[string]any{"path": "new/file", "content": "made"}),
			step{Shell: `echo "$MY_VALUE"; test -t 1 || echo no-$((1+1))-terminal; exit 3`},
			use(toolWrite, map[string]any{"path": "new/file"}),
			step{Text: `Done. REPAIR_RESULT: {"status":"fixed","summary":"mended"}`})
		b := newBench(t, served{a, s})
		put(b.state("notes"), "broken\n"+b.key+"\n")
		r := b.want(agent.Replied)

		if got := get(b.state("notes")) + get(b.state("new/file")); got != "mended\n"+b.key+"\nmade" {
			t.Errorf("the files hold %q", got)
		}
		if ParseResult(r.Reply) != (RepairResult{Fixed, "mended"}) {
			t.Errorf("the reply is %q", r.Reply)
		}
		if u := r.Usage; u.InputTokens != 6000 || u.OutputTokens != 300 || u.CostUSD == nil || math.Abs(*u.CostUSD-0.015) > 1e-9 {
			t.Errorf("the usage is %+v", u)
		}
		wantText(t, lastBody(s), `broken\n[redacted]`, "no-2-terminal", "exit status 3", "write needs", "REPAIR_RESULT", "mend it")
		for _, req := range s.Requests() {
			if headers := fmt.Sprint(req.Header); !strings.Contains(headers, b.key) || strings.Contains(headers, "not-this-one") {
				t.Errorf("the headers are %s", headers)
			}
		}
		saved, prepared := filepath.Join(b.options.Sessions, r.Conversation+".json"), must(Prepare(b.in, b.options))
		if mode := must(os.Stat(saved)).Mode().Perm(); mode != 0o600 {
			t.Errorf("the conversation's mode is %v", mode)
		}
		if all := lastBody(s) + get(saved) + fmt.Sprintf("%+v %+v %+v", b.events, prepared, Routes(b.in)); strings.Contains(all, b.key) {
			t.Errorf("the key shows in %s", all)
		}
	})
}

func TestFallsBackAcrossAPIs(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		first := modeltest.Start(t, step{Shell: "echo from-$((1+1))"}, step{Status: 529})
		second := modeltest.Start(t, step{Shell: "true"}, step{Text: "done"})
		newBench(t, served{apiResponses, first}, served{a, second}).want(agent.Replied)
		wantText(t, lastBody(second), "from-2")
		if n := len(first.Requests()); n != 2 {
			t.Errorf("the route that failed got %d requests, want 2", n)
		}
	})
}

// The scripted server refuses, as the providers do, a request that lacks what its model needs.
func TestEachModelGetsWhatItNeedsToCallTools(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ provider, api, model, wantPath string }{
		{"openai", "", "gpt-6-astra", "/responses"},
		{"openai", "openai-responses", "gpt-4.1", "/responses"},
		{"openai", "openai-completions", "gpt-5.6", "/chat/completions"},
		{"google", "", "gemini-3.1-pro", ":generateContent"},
		{"google", "openai-completions", "gemini-3.1-pro", "/chat/completions"},
		{"ollama", "", "qwen3", "/api/chat"},
	} {
		t.Run(tc.model+"/"+tc.api, func(t *testing.T) {
			t.Parallel()
			long := step{Shell: "yes 0123456789 | head -c 16000"}
			s := modeltest.Start(t, long, long, step{Text: "done"})
			b := newBench(t)
			b.in = install(t, fmt.Sprintf(`{agents: {defaults: {model: "%s/%s"}}, models: {providers: {%[1]s: `+
				`{api: %[3]q, baseUrl: %q, models: [{id: %[2]q, contextTokens: 4096}]}}}}`, tc.provider, tc.model, tc.api, s.URL))
			b.options = ForRepair(b.in, openclaw.Program{}, filepath.Join(b.in.Home, "conversations"))
			if b.want(agent.Replied); string(s.Requests()[2].API) != tc.wantPath {
				t.Errorf("it called %s", s.Requests()[2].API)
			}
		})
	}
}

func TestProviderFailure(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := modeltest.Start(t, step{Status: 503}, step{Status: 401})
		if r := newBench(t, served{a, s}).want(agent.ProviderError); r.Class != agent.ClassAuth || len(s.Requests()) != 2 {
			t.Errorf("after %d requests: %+v", len(s.Requests()), r)
		}
	})
}

func TestALongTurnGoesOnAfterOldOutputIsDropped(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		long := use(toolRead, map[string]any{"path": "long"})
		s := modeltest.Start(t, append(slices.Repeat([]step{long}, maxKeptOutput/maxOutput+4), step{Text: "done"})...)
		b := newBench(t, served{a, s})
		put(b.state("long"), strings.Repeat("some words of a log\n", maxOutput/20))
		b.want(agent.Replied)
		wantText(t, lastBody(s), "dropped to save room")
	})
}

func TestAnAnswerIsJudgedByHowItEnds(t *testing.T) {
	t.Parallel()
	const half = `{"content":[{"type":"text","text":"All is"}],"stop_reason":%q}`
	for name, tc := range map[string]struct {
		api   api
		first step
		want  string // "done" is the answer to a second request
	}{
		"refusal":           {apiMessages, step{Body: fmt.Sprintf(half, "refusal")}, "declined"},
		"full context":      {apiMessages, step{Body: fmt.Sprintf(half, "model_context_window_exceeded")}, "cut off"},
		"a wait":            {apiMessages, step{Status: 429, Wait: "1"}, "done"},
		"too long a wait":   {apiMessages, step{Status: 429, Wait: "3600"}, "429"},
		"an error with 200": {apiChat, step{Body: `{"error":{"code":402,"message":"Insufficient credits"}}`}, "Insufficient credits"},
		"a passing one":     {apiChat, step{Body: `{"choices":[{"finish_reason":"error","error":{"code":502}}]}`}, "done"},
		"a malformed call":  {apiGemini, step{Body: `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`}, "done"},
		"a list of chunks": {apiChat, step{Body: `{"choices":[{"message":{"content":[` +
			`{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"mended"}]}}]}`}, "mended"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newBench(t, served{tc.api, modeltest.Start(t, tc.first, step{Text: "done"})}).run(t.Context(), "mend it", "")
			if isReply := tc.want == "done" || tc.want == "mended"; isReply != (r.Outcome == agent.Replied) {
				t.Errorf("got %+v", r)
			}
			wantText(t, r.Reply+r.Summary(), tc.want)
		})
	}
}

func TestToolCallLimit(t *testing.T) {
	t.Parallel()
	s := modeltest.Start(t, step{Shell: "printf x >> count"})
	b := newBench(t, served{apiChat, s})
	b.options.MaxToolCalls = 2
	r := b.want(agent.SystemAborted)
	if !r.OutOfToolCalls {
		t.Errorf("the result does not say that the calls ran out: %+v", r)
	}
	wantText(t, r.Summary(), "2 tool calls")
	wantText(t, lastBody(s), "no tool calls left")
	if got := get(b.state("count")); got != "xx" {
		t.Errorf("the calls wrote %q", got)
	}
}

func TestResumesAfterKill(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		s := modeltest.Start(t, step{Shell: "echo first-$((1+1))"}, step{Shell: "echo > pipe; sleep 60"}, step{Text: "back"})
		b := newBench(t, served{a, s})
		must(0, syscall.Mkfifo(b.state("pipe"), 0o600))
		// The wrapper notes the pid that the agent then has.
		prepared, wrapper := must(Prepare(b.in, b.options)), b.state("wrapper")
		put(wrapper, "#!/bin/sh\necho $$ > pid\nexec \"$SELF\" \"$@\"\n")
		env := b.in.Env.With("SELF", prepared.Path)
		prepared.Path = wrapper
		go func() {
			get(b.state("pipe"))
			_ = syscall.Kill(must(strconv.Atoi(strings.TrimSpace(get(b.state("pid"))))), syscall.SIGKILL) // the outcome tells
		}()
		killed := must(agent.Run(t.Context(), nil, agent.Turn{Agent: prepared, Prompt: "begin", Dir: b.in.StateDir, Env: env}))
		if killed.Outcome != agent.SystemAborted || killed.OutOfToolCalls {
			t.Fatalf("the first turn: %+v", killed)
		}
		r := b.run(t.Context(), "go on", killed.Conversation)
		if r.Reply != "back" || r.Conversation != killed.Conversation {
			t.Fatalf("the second turn: %+v", r)
		}
		wantText(t, lastBody(s), "begin", "first-2", "was interrupted", "go on")

		put(filepath.Join(b.options.Sessions, "later.json"), `{"version":2}`)
		wantText(t, b.run(t.Context(), "go on", "later").Summary(), "version 2")
		wantText(t, b.run(t.Context(), "go on", "missing").Summary(), "cannot resume")
	})
}

func TestShellIsBounded(t *testing.T) {
	t.Parallel()
	s := modeltest.Start(t, step{Shell: "yes 0123456789 | head -c 1200000"},
		use(toolShell, map[string]any{"command": "sleep 60", "timeout": 1}), step{Empty: true})
	newBench(t, served{apiChat, s}).want(agent.NoReply)
	wantText(t, lastBody(s), "was dropped", "time limit of 1s")
	if n := len(lastBody(s)); n > 2*maxOutput {
		t.Errorf("the request has %d bytes", n)
	}
}

func TestRepairLeavesServicesAlone(t *testing.T) {
	t.Parallel()
	s := modeltest.Start(t, step{Shell: "openclaw gateway status"}, step{Shell: "openclaw gateway restart"}, step{Text: "done"})
	b := newBench(t, served{apiChat, s})
	put(filepath.Join(b.in.Home, "bin", "openclaw"), "#!/bin/sh\necho \"$* $OPENCLAW_SERVICE_REPAIR_POLICY\" >> ran\n")
	wantText(t, b.want(agent.Denied).Summary(), "gateway restart")
	if got := get(b.state("ran")); got != "gateway status external\n" {
		t.Errorf("ran %q", got)
	}
}

func TestOurOwnSecretsStayFromTheModel(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, use(toolRead, map[string]any{"path": "notes"}), modeltest.Step{Text: "done"})
	b := newBench(t, served{"openai-completions", server})
	secret := "plain words " + b.key[:6]
	b.in = must(openclaw.Select(openclaw.Selector{Secrets: func(*openclaw.Installation) []string { return []string{secret} }}, b.in.Env))
	put(b.state("notes"), "before "+secret+" after")
	b.want(agent.Replied)
	wantText(t, lastBody(server), "before "+placeholder+" after")
}
