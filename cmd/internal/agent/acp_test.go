package agent

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
)

const fakeACPArg = "__fake-acp"

// Given fakeACPArg and its traits, the test binary is an ACP agent that acts out
// each line of its prompt. It executes nothing.
func init() {
	if len(os.Args) < 2 || os.Args[1] != fakeACPArg {
		return
	}
	f := &fakeACP{traits: os.Args[2:], ready: make(chan struct{})}
	if f.has("broken") {
		os.Exit(3)
	}
	f.conn = acp.NewAgentSideConnection(f, f, os.Stdin)
	close(f.ready)
	if <-f.conn.Done(); f.has("stays") {
		time.Sleep(time.Minute)
	}
	os.Exit(0)
}

type fakeACP struct {
	acp.Agent
	traits []string
	ready  chan struct{}
	conn   *acp.AgentSideConnection
}

func (f *fakeACP) has(trait string) bool { return slices.Contains(f.traits, trait) }

func (f *fakeACP) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if f.has("hasty") && strings.Contains(string(p), "stopReason") {
		os.Exit(0)
	}
	return n, err
}

func (f *fakeACP) send(u acp.SessionUpdate) {
	must(0, f.conn.SessionUpdate(context.Background(), acp.SessionNotification{SessionId: "s1", Update: u}))
}

func (f *fakeACP) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	<-f.ready
	return acp.InitializeResponse{ProtocolVersion: acp.ProtocolVersionNumber, AgentCapabilities: acp.AgentCapabilities{LoadSession: !f.has("forgets")}}, nil
}

func (f *fakeACP) NewSession(context.Context, acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	if f.has("logged-out") {
		return acp.NewSessionResponse{}, acp.NewAuthRequired(nil)
	}
	return acp.NewSessionResponse{SessionId: "s1"}, nil
}

func (f *fakeACP) LoadSession(_ context.Context, r acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	if r.SessionId != "s1" {
		return acp.LoadSessionResponse{}, acp.NewInvalidParams("no such session")
	}
	for range 1500 {
		f.send(acp.UpdateAgentMessageText("history"))
	}
	return acp.LoadSessionResponse{}, nil
}

func (f *fakeACP) Prompt(ctx context.Context, r acp.PromptRequest) (acp.PromptResponse, error) {
	for i, line := range strings.Split(r.Prompt[0].Text.Text, "\n") {
		verb, text, _ := strings.Cut(line, " ")
		id := acp.ToolCallId(fmt.Sprint(i))
		switch verb {
		case "say":
			f.send(acp.UpdateAgentMessageText(text))
		case "ask", "unasked", "start":
			f.send(acp.StartToolCall(id, "run", acp.WithStartKind(acp.ToolKindExecute), acp.WithStartStatus(acp.ToolCallStatusInProgress),
				acp.WithStartRawInput(map[string]any{"command": []string{"sh", "-c", text}})))
			if verb == "start" {
				time.Sleep(time.Minute)
			}
			chosen := ""
			if verb == "ask" {
				chosen = string(must(f.conn.RequestPermission(ctx, acp.RequestPermissionRequest{SessionId: "s1", ToolCall: acp.ToolCallUpdate{ToolCallId: id}, Options: []acp.PermissionOption{
					{OptionId: "always", Kind: acp.PermissionOptionKindAllowAlways}, {OptionId: "yes", Kind: acp.PermissionOptionKindAllowOnce}, {OptionId: "no", Kind: acp.PermissionOptionKindRejectOnce},
				}})).Outcome.Selected.OptionId)
			}
			f.send(acp.UpdateToolCall(id, acp.WithUpdateStatus(acp.ToolCallStatusCompleted)))
			f.send(acp.UpdateAgentMessageText(chosen))
		case "write":
			_, err := f.conn.WriteTextFile(ctx, acp.WriteTextFileRequest{SessionId: "s1", Path: "f"})
			f.send(acp.UpdateAgentMessageText(fmt.Sprint("refused: ", err != nil)))
		case "cost":
			f.send(acp.SessionUpdate{UsageUpdate: &acp.SessionUsageUpdate{Cost: &acp.Cost{Amount: 0.5, Currency: "USD"}}})
		case "fail":
			return acp.PromptResponse{}, errors.New(text)
		case "stop":
			return acp.PromptResponse{StopReason: acp.StopReason(text)}, nil
		case "crash":
			os.Exit(7)
		}
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn, Usage: &acp.Usage{InputTokens: 1000, OutputTokens: 100, TotalTokens: 1100}}, nil
}

func acpTurn(t *testing.T, prompt string, traits ...string) Turn {
	dir, env := t.TempDir(), []string{"GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return Turn{
		Agent:  must(ACPAt("fake", must(os.Executable()), append([]string{fakeACPArg}, traits...), env)),
		Prompt: prompt, Dir: dir, Env: env, Timeout: 30 * time.Second, Guard: &guard.Policy{Dir: dir},
	}
}

func TestACPOutcomes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		prompt, trait, resume string
		want                  Result
		err                   error
	}{
		{prompt: "say a\nsay b", want: Result{Outcome: Replied, Reply: "ab", Conversation: "s1"}},
		{prompt: "say a", trait: "hasty", want: Result{Outcome: Replied, Reply: "a", Conversation: "s1"}},
		{prompt: "say a", trait: "stays", want: Result{Outcome: Replied, Reply: "a", Conversation: "s1"}},
		{prompt: "say a", trait: "forgets", want: Result{Outcome: Replied, Reply: "a"}},
		{prompt: "nothing", resume: "s1", want: Result{Outcome: NoReply, Conversation: "s1"}},
		{prompt: "say a", resume: "s2", want: Result{Outcome: SystemAborted}},
		{prompt: "say first\nask ls", want: Result{Outcome: Replied, Reply: "yes", Conversation: "s1"}},
		{prompt: "ask touch ../f", want: Result{Outcome: Denied, Reply: "no", Conversation: "s1"}},
		{prompt: "write", want: Result{Outcome: Replied, Reply: "refused: true", Conversation: "s1"}},
		{prompt: "unasked ls", err: ErrUnguarded},
		{prompt: "start ls", err: ErrUnguarded},
		{prompt: "fail Too Many Requests", want: Result{Outcome: ProviderError, Class: ClassRateLimited, Conversation: "s1"}},
		{trait: "logged-out", want: Result{Outcome: ProviderError, Class: ClassAuth}},
		{prompt: "say a\nstop max_tokens", want: Result{Outcome: SystemAborted, Conversation: "s1"}},
		{prompt: "say a\ncrash", want: Result{Outcome: SystemAborted, Conversation: "s1"}},
	} {
		t.Run(c.prompt+" "+c.trait+c.resume, func(t *testing.T) {
			t.Parallel()
			turn := acpTurn(t, c.prompt, c.trait)
			turn.Resume = c.resume
			r, err := Run(t.Context(), nil, turn)
			if !errors.Is(err, c.err) || err == nil && (r.Outcome != c.want.Outcome || r.Class != c.want.Class || r.Reply != c.want.Reply || r.Conversation != c.want.Conversation) {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}

func TestACPCost(t *testing.T) {
	t.Parallel()
	for prompt, want := range map[string]float64{"cost\nsay a": 0.5 - 0.2, "say a": 0.003 + 0.0015} {
		turn := acpTurn(t, prompt)
		turn.Agent, turn.Resume, turn.Prior = turn.Agent.Priced(Price{Input: 3, Output: 15}), "s1", Usage{CostUSD: new(0.2)}
		if u := must(Run(t.Context(), nil, turn)).Usage; u.CostUSD == nil || math.Abs(*u.CostUSD-want) > costSlack || u.Tokens() != 1100 {
			t.Errorf("%q: %+v, want $%v", prompt, u, want)
		}
	}
}

func TestACPProbe(t *testing.T) {
	t.Parallel()
	for trait, healthy := range map[string]bool{"": true, "broken": false} {
		turn := acpTurn(t, "", trait)
		if err := turn.Agent.Probe(t.Context(), turn.Env); (err == nil) != healthy {
			t.Errorf("%q: %v", trait, err)
		}
	}
}
