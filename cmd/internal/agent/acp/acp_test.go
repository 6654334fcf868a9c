package acp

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

	sdk "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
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
	f.conn = sdk.NewAgentSideConnection(f, f, os.Stdin)
	close(f.ready)
	if <-f.conn.Done(); f.has("stays") {
		time.Sleep(time.Minute)
	}
	os.Exit(0)
}

type fakeACP struct {
	sdk.Agent
	traits []string
	ready  chan struct{}
	conn   *sdk.AgentSideConnection
}

func (f *fakeACP) has(trait string) bool { return slices.Contains(f.traits, trait) }

func (f *fakeACP) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if f.has("hasty") && strings.Contains(string(p), "stopReason") {
		os.Exit(0)
	}
	return n, err
}

func (f *fakeACP) send(u sdk.SessionUpdate) {
	must(0, f.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: "s1", Update: u}))
}

func (f *fakeACP) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	<-f.ready
	return sdk.InitializeResponse{ProtocolVersion: sdk.ProtocolVersionNumber, AgentCapabilities: sdk.AgentCapabilities{LoadSession: !f.has("forgets")}}, nil
}

func (f *fakeACP) NewSession(context.Context, sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	if f.has("logged-out") {
		return sdk.NewSessionResponse{}, sdk.NewAuthRequired(nil)
	}
	return sdk.NewSessionResponse{SessionId: "s1"}, nil
}

func (f *fakeACP) LoadSession(_ context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	if r.SessionId != "s1" {
		return sdk.LoadSessionResponse{}, sdk.NewInvalidParams("no such session")
	}
	for range 1500 {
		f.send(sdk.UpdateAgentMessageText("history"))
	}
	return sdk.LoadSessionResponse{}, nil
}

func (f *fakeACP) Prompt(ctx context.Context, r sdk.PromptRequest) (sdk.PromptResponse, error) {
	for i, line := range strings.Split(r.Prompt[0].Text.Text, "\n") {
		verb, text, _ := strings.Cut(line, " ")
		id := sdk.ToolCallId(fmt.Sprint(i))
		switch verb {
		case "say":
			f.send(sdk.UpdateAgentMessageText(text))
		case "ask", "unasked", "start":
			f.send(sdk.StartToolCall(id, "run", sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartStatus(sdk.ToolCallStatusInProgress),
				sdk.WithStartRawInput(map[string]any{"command": []string{"sh", "-c", text}})))
			if verb == "start" {
				time.Sleep(time.Minute)
			}
			chosen := ""
			if verb == "ask" {
				chosen = string(must(f.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: "s1", ToolCall: sdk.ToolCallUpdate{ToolCallId: id}, Options: []sdk.PermissionOption{
					{OptionId: "always", Kind: sdk.PermissionOptionKindAllowAlways}, {OptionId: "yes", Kind: sdk.PermissionOptionKindAllowOnce}, {OptionId: "no", Kind: sdk.PermissionOptionKindRejectOnce},
				}})).Outcome.Selected.OptionId)
			}
			f.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)))
			f.send(sdk.UpdateAgentMessageText(chosen))
		case "write":
			_, err := f.conn.WriteTextFile(ctx, sdk.WriteTextFileRequest{SessionId: "s1", Path: "f"})
			f.send(sdk.UpdateAgentMessageText(fmt.Sprint("refused: ", err != nil)))
		case "cost":
			f.send(sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{Cost: &sdk.Cost{Amount: 0.5, Currency: "USD"}}})
		case "fail":
			return sdk.PromptResponse{}, errors.New(text)
		case "stop":
			return sdk.PromptResponse{StopReason: sdk.StopReason(text)}, nil
		case "crash":
			os.Exit(7)
		}
	}
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn, Usage: &sdk.Usage{InputTokens: 1000, OutputTokens: 100, TotalTokens: 1100}}, nil
}

func turn(t *testing.T, prompt string, traits ...string) agent.Turn {
	dir, env := t.TempDir(), []string{"GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return agent.Turn{
		Agent:  must(At("fake", must(os.Executable()), append([]string{fakeACPArg}, traits...), env)),
		Prompt: prompt, Dir: dir, Env: env, Timeout: 30 * time.Second, Guard: &guard.Policy{Dir: dir},
	}
}

func TestACPOutcomes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		prompt, trait, resume string
		want                  agent.Result
		err                   error
	}{
		{prompt: "say a\nsay b", want: agent.Result{Outcome: agent.Replied, Reply: "ab", Conversation: "s1"}},
		{prompt: "say a", trait: "hasty", want: agent.Result{Outcome: agent.Replied, Reply: "a", Conversation: "s1"}},
		{prompt: "say a", trait: "stays", want: agent.Result{Outcome: agent.Replied, Reply: "a", Conversation: "s1"}},
		{prompt: "say a", trait: "forgets", want: agent.Result{Outcome: agent.Replied, Reply: "a"}},
		{prompt: "nothing", resume: "s1", want: agent.Result{Outcome: agent.NoReply, Conversation: "s1"}},
		{prompt: "say a", resume: "s2", want: agent.Result{Outcome: agent.SystemAborted}},
		{prompt: "say first\nask ls", want: agent.Result{Outcome: agent.Replied, Reply: "yes", Conversation: "s1"}},
		{prompt: "ask touch ../f", want: agent.Result{Outcome: agent.Denied, Reply: "no", Conversation: "s1"}},
		{prompt: "write", want: agent.Result{Outcome: agent.Replied, Reply: "refused: true", Conversation: "s1"}},
		{prompt: "unasked ls", err: agent.ErrUnguarded},
		{prompt: "start ls", err: agent.ErrUnguarded},
		{prompt: "fail Too Many Requests", want: agent.Result{Outcome: agent.ProviderError, Class: agent.ClassRateLimited, Conversation: "s1"}},
		{trait: "logged-out", want: agent.Result{Outcome: agent.ProviderError, Class: agent.ClassAuth}},
		{prompt: "say a\nstop max_tokens", want: agent.Result{Outcome: agent.SystemAborted, Conversation: "s1"}},
		{prompt: "say a\ncrash", want: agent.Result{Outcome: agent.SystemAborted, Conversation: "s1"}},
	} {
		t.Run(c.prompt+" "+c.trait+c.resume, func(t *testing.T) {
			t.Parallel()
			turn := turn(t, c.prompt, c.trait)
			turn.Resume = c.resume
			r, err := agent.Run(t.Context(), nil, turn)
			if !errors.Is(err, c.err) || err == nil && (r.Outcome != c.want.Outcome || r.Class != c.want.Class || r.Reply != c.want.Reply || r.Conversation != c.want.Conversation) {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}

func TestACPCost(t *testing.T) {
	t.Parallel()
	for prompt, want := range map[string]float64{"cost\nsay a": 0.5 - 0.2, "say a": 0.003 + 0.0015} {
		turn := turn(t, prompt)
		turn.Agent, turn.Resume, turn.Prior = turn.Agent.Priced(agent.Price{Input: 3, Output: 15}), "s1", agent.Usage{CostUSD: new(0.2)}
		if u := must(agent.Run(t.Context(), nil, turn)).Usage; u.CostUSD == nil || math.Abs(*u.CostUSD-want) > agent.CostSlack || u.Tokens() != 1100 {
			t.Errorf("%q: %+v, want $%v", prompt, u, want)
		}
	}
}

func TestACPProbe(t *testing.T) {
	t.Parallel()
	for trait, healthy := range map[string]bool{"": true, "broken": false} {
		turn := turn(t, "", trait)
		if err := turn.Agent.Probe(t.Context(), turn.Env); (err == nil) != healthy {
			t.Errorf("%q: %v", trait, err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestMain(m *testing.M) {
	keeper.Main()
	os.Exit(m.Run())
}
