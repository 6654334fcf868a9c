package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// guarded prepares a guarded turn, and leaves the agent's part to the test.
func guarded(t testing.TB, name Name) (keeper.Spec, *Stream) {
	turn := turnOf(name)
	turn.Dir, turn.Prompt, turn.Env = t.TempDir(), `Do "it".`, []string{"HOME=" + t.TempDir()}
	turn.Guard = &guard.Policy{Dir: turn.Dir}
	turn.gate = newGate(t.Context(), turn)
	t.Cleanup(turn.gate.close)
	spec, out, err := turn.prepare()
	turn.gate.open(must(out, err))
	return spec, out
}

func TestGateReadsEachAgentsPaths(t *testing.T) {
	_, out := guarded(t, Pi)
	for _, tt := range []struct {
		tool, input string
		allow       bool
	}{
		{"Write", `{"file_path":"a"}`, true},
		{"Write", `{"file_path":"../a"}`, false},
		{"edit", `{"filePath":"../a"}`, false},
		{"NotebookEdit", `{"notebook_path":"a"}`, true},
		{"write", `{"path":"~/a"}`, false},
		{"write", `{"path":"@../a"}`, false},
		{"write", `{"path":"file:///a"}`, false},
		{"apply_patch", `{"command":"*** Begin Patch\r\n*** Add File: a\r\n+*** Add File: ../a\r\n"}`, true},
		{"apply_patch", `{"command":"*** Update File: a\n*** Move to: ../a\n"}`, false},
		{"apply_patch", `{"patchText":"*** Add File: a\n+x\n*** Delete File: ../a"}`, false},
		{"bash", `{"command":"touch a"}`, true},
		{"bash", `{"command":"touch a","workdir":".."}`, false},
		{"TodoWrite", `{}`, true},
		{"WebFetch", `{}`, false},
	} {
		if d := out.turn.gate.DecideUse(ToolUse{Tool: tt.tool, Input: json.RawMessage(tt.input)}); d.Allow != tt.allow {
			t.Errorf("%s %s: %+v", tt.tool, tt.input, d)
		}
	}
}

func TestAskIsRefusedUnlessItsGuardAnswers(t *testing.T) {
	spec, out := guarded(t, Pi)
	address, read := osutil.Env(spec.Env).Get(gateEnv), ToolUse{Tool: "read"}
	t.Setenv(gateEnv, address+"x")
	if Ask(read).Allow {
		t.Error("allowed with another turn's pass")
	}
	t.Setenv(gateEnv, address)
	if loaded, d := Ask(ToolUse{}), Ask(read); !loaded.Allow || !d.Allow {
		t.Error(loaded, d)
	}
	if prompt := string(must(io.ReadAll(spec.Stdin))); prompt != out.turn.Prompt {
		t.Errorf("prompt = %q", prompt)
	}
	out.turn.gate.close()
	if Ask(read).Allow {
		t.Error("allowed after the turn")
	}
	if _, err := os.Stat(filepath.Dir(spec.Args[len(spec.Args)-1])); err == nil {
		t.Error("the extension outlived the turn")
	}
}

func TestClaudeControlChannel(t *testing.T) {
	spec, out := guarded(t, Claude)
	stdin := bufio.NewReader(spec.Stdin)
	exchange := func(line, want string) {
		t.Helper()
		must(fmt.Fprintln(spec.Stdout, line))
		if got, _ := stdin.ReadString('\n'); !strings.Contains(got, want) {
			t.Fatalf("%s\nwas answered with %s", line, got)
		}
	}
	hook := `{"type":"control_request","request_id":"r","request":{"subtype":"hook_callback","input":{"tool_use_id":%q,"tool_name":"Write","tool_input":{"file_path":%q}}}}`
	permission := `{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_use_id":%q,"input":{"a":"%%s"}}}`
	result := `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q}]}}` + "\n"

	exchange("", `"initialize"`)
	exchange(`{"type":"control_response","response":{"subtype":"success","request_id":"guard-init"}}`, `"content":"Do \"it\"."`)
	exchange(fmt.Sprintf(hook, "in", "a"), `"response":{}`)
	exchange(fmt.Sprintf(permission, "in"), `"allow","updatedInput":{"a":"%s"}`)
	exchange(fmt.Sprintf(hook, "out", "../a"), `"permissionDecision":"deny"`)
	exchange(fmt.Sprintf(permission, "out"), `"behavior":"deny"`)
	must(fmt.Fprintf(spec.Stdout, result, "in"))
	if err := out.turn.gate.unguardedError(Result{}); err != nil {
		t.Fatal(err)
	}
	must(fmt.Fprintf(spec.Stdout, result, "unasked"))
	r := out.finish(keeper.Result{}, nil)
	if err := out.turn.gate.unguardedError(r); !errors.Is(err, ErrUnguarded) || len(r.Denied) != 1 {
		t.Errorf("after a veto and a call that went round the guard: %v, %q", err, r.Denied)
	}
}

func TestAgentThatIgnoresTheGuardGetsNoPrompt(t *testing.T) {
	for _, name := range Names() {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			turn, _ := fake{Stdout: capture(name, "tool")}.turn(t, name)
			turn.Guard, turn.Stall, turn.Grace = &guard.Policy{Dir: turn.Dir}, time.Second, 100*time.Millisecond
			if r, err := Run(t.Context(), nil, turn); !errors.Is(err, ErrUnguarded) || r.Worked {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}

func TestReasoningIsAnEvent(t *testing.T) {
	for name, line := range map[Name]string{
		Claude:   `{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"Hm."}]}}`,
		Codex:    `{"type":"item.completed","item":{"type":"reasoning","text":"Hm."}}`,
		OpenCode: `{"type":"reasoning","part":{"text":"Hm."}}`,
		Pi:       `{"type":"message_end","message":{"role":"assistant","content":[{"type":"thinking","thinking":"Hm."}]}}`,
	} {
		turn, last := turnOf(name), Event{}
		turn.OnEvent = func(e Event) { last = e }
		if replay(turn, line, "", keeper.Result{}); last.Kind != KindReasoning || last.Text != "Hm." {
			t.Errorf("%s: %+v", name, last)
		}
	}
}

// BenchmarkGuardedTurn is the guard's part in a turn of one tool call.
func BenchmarkGuardedTurn(b *testing.B) {
	for b.Loop() {
		spec, out := guarded(b, Pi)
		must(0, os.Setenv(gateEnv, osutil.Env(spec.Env).Get(gateEnv)))
		call := ToolUse{Tool: "bash", Input: json.RawMessage(`{"command":"go test ./... > log"}`)}
		if loaded, d := Ask(ToolUse{}), Ask(call); !loaded.Allow || !d.Allow {
			b.Fatal(loaded, d)
		}
		out.turn.gate.close()
	}
}
