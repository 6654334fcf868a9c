package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// shellTool offers a tool named shell, in each API's own shape.
var shellTool = map[API]string{
	Messages:  `[{"name":"shell","input_schema":{}}]`,
	Responses: `[{"type":"function","name":"shell"}]`,
	Chat:      `[{"type":"function","function":{"name":"shell"}}]`,
}

func post(ctx context.Context, s *Server, api API, stream bool, tools string) (status int, body string, err error) {
	payload := fmt.Sprintf(`{"model":"m","max_tokens":100,"stream":%t,"tools":%s}`, stream, tools)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1"+string(api), strings.NewReader(payload))
	if err != nil {
		return 0, "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

// expect makes a request and checks that the answer has the status and holds each of parts.
func expect(t *testing.T, s *Server, api API, stream bool, tools string, status int, parts ...string) string {
	t.Helper()
	got, body, err := post(t.Context(), s, api, stream, tools)
	if err != nil || got != status {
		t.Fatalf("status %d, error %v; want status %d", got, err, status)
	}
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("the answer lacks %s:\n%s", part, body)
		}
	}
	return body
}

func TestScriptIsFollowedInEveryAPI(t *testing.T) {
	for api, want := range map[API]struct{ call, usage, end string }{
		Messages:  {`"stop_reason":"tool_use"`, `"output_tokens":50`, "event: message_stop\n"},
		Responses: {`"type":"function_call"`, `"total_tokens":1050`, "event: response.completed\n"},
		Chat:      {`"finish_reason":"tool_calls"`, `"completion_tokens":50`, "data: [DONE]\n\n"},
	} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s stream=%t", api, stream), func(t *testing.T) {
				tools := shellTool[api]
				s := Start(t, Step{Shell: "echo hi"}, Step{Tool: "look", Input: json.RawMessage(`{"at":"sky"}`)},
					Step{Status: 429}, Step{Empty: true}, Step{Text: "done"})

				expect(t, s, api, stream, "[]", 200, "Untitled")
				body := expect(t, s, api, stream, tools, 200, `"name":"shell"`, "echo hi", want.call, want.usage)
				if stream && !strings.Contains(body, want.end) || !stream && !json.Valid([]byte(body)) {
					t.Errorf("the answer is not complete:\n%s", body)
				}
				expect(t, s, api, stream, tools, 200, `"name":"look"`, "sky")
				expect(t, s, api, stream, tools, 429, "rate_limit_error")
				if body := expect(t, s, api, stream, tools, 200, want.usage); strings.Contains(body, want.call) || strings.Contains(body, `"text"`) {
					t.Errorf("the answer is not empty:\n%s", body)
				}
				expect(t, s, api, stream, tools, 200, `"done"`)
				expect(t, s, api, stream, tools, 200, `"done"`)
				s.Script(Step{Text: "again"})
				s.Toolless(Step{Text: "aside"})
				expect(t, s, api, stream, "[]", 200, `"aside"`)
				expect(t, s, api, stream, tools, 200, `"again"`)

				got := s.Requests()
				if len(got) != 9 {
					t.Fatalf("recorded %d requests, want 9", len(got))
				}
				if r := got[1]; r.API != api || r.Model != "m" || r.Stream != stream || !slices.Equal(r.Tools, []string{"shell"}) {
					t.Errorf("recorded %+v", r)
				}
			})
		}
	}
}

func TestShellPicksTheOfferedTool(t *testing.T) {
	for _, tc := range []struct{ client, request, name, input string }{
		{"Claude Code", `{"tools":[{"name":"Read"},{"name":"Bash"}]}`, "Bash", `"command":"ls"`},
		{"Codex", `{"input":[{"tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"exec"}]}]}]}`, "exec", `exec_command({cmd: "ls"`},
		{"Codex without JavaScript", `{"input":"hi","tools":[{"type":"function","name":"exec_command"}]}`, "exec_command", `"cmd":"ls"`},
		{"OpenClaw", `{"tools":[{"type":"function","name":"exec"}]}`, "exec", `"command":"ls"`},
		{"OpenCode", `{"tools":[{"function":{"name":"bash"}},{"function":{"name":"todowrite"}}]}`, "bash", `"description":`},
		{"Pi", `{"tools":[{"function":{"name":"bash"}}]}`, "bash", `{"command":"ls"}`},
	} {
		body, err := parseBody([]byte(tc.request))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := shellCall("ls", body.Tools); err != nil || got.name != tc.name || !strings.Contains(got.input, tc.input) {
			t.Errorf("%s: got %+v, %v; want %s with %s", tc.client, got, err, tc.name, tc.input)
		}
	}
	if got, err := shellCall("ls", []tool{{Name: "Read"}}); err == nil {
		t.Errorf("with no shell tool: got %+v, want an error", got)
	}
}

func TestHangLastsUntilTheClientLeaves(t *testing.T) {
	s := Start(t, Step{Hang: true})
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		for len(s.Requests()) == 0 && ctx.Err() == nil {
			runtime.Gosched()
		}
		leave()
	}()
	if _, _, err := post(ctx, s, Chat, true, shellTool[Chat]); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want the client's own cancellation", err)
	}
}
