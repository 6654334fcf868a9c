package modeltest

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A tool is a tool definition in the shape of any of the APIs.
type tool struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Function *tool  `json:"function"`             // chat completions nests the definition
	Tools    []tool `json:"tools"`                // Responses groups tools in namespaces and input items
	Declared []tool `json:"functionDeclarations"` // Gemini groups them too
}

type requestBody struct {
	Model   string
	Stream  bool
	Tools   []tool          // all that are offered, flattened
	Input   json.RawMessage // a string or a list of items
	Include []string
}

func parseBody(raw []byte) (body requestBody, err error) {
	err = json.Unmarshal(raw, &body)
	var items []struct{ Tools []tool }
	_ = json.Unmarshal(body.Input, &items) // a string has none
	for _, item := range items {
		body.Tools = append(body.Tools, item.Tools...)
	}
	body.Tools = flatten(body.Tools)
	return body, err
}

func flatten(tools []tool) []tool {
	var flat []tool
	for _, t := range tools {
		switch {
		case t.Declared != nil:
			flat = append(flat, t.Declared...)
		case t.Function != nil:
			flat = append(flat, *t.Function)
		case t.Name == "" && t.Tools == nil: // built in, such as web search
			flat = append(flat, tool{Type: t.Type, Name: t.Type})
		case t.Tools != nil:
			flat = append(flat, flatten(t.Tools)...)
		default:
			flat = append(flat, t)
		}
	}
	return flat
}

func names(tools []tool) []string {
	var all []string
	for _, t := range tools {
		all = append(all, t.Name)
	}
	return all
}

// A call is a tool call. Its input is JSON, unless the tool takes free text.
type call struct {
	name     string
	input    string
	freeText bool
}

// callFor returns the tool call that step makes, or nil if it makes none.
func callFor(step Step, offered []tool) (*call, error) {
	switch {
	case step.Shell != "":
		return shellCall(step.Shell, offered)
	case step.Tool == "":
		return nil, nil
	case step.Input == nil:
		return &call{name: step.Tool, input: "{}"}, nil
	case !json.Valid(step.Input):
		return nil, fmt.Errorf("the input for tool %s is not JSON: %s", step.Tool, step.Input)
	}
	return &call{name: step.Tool, input: string(step.Input)}, nil
}

// patienceMillis is how long a shell tool is asked to wait for its command.
// Left to their defaults, agents return early and the script's next step would
// end the turn with the command still running.
const patienceMillis = 600_000

// codexScript runs a command through Codex's JavaScript tool. One call waits 30
// seconds at most, so the script polls until the command has ended.
const codexScript = `// @exec: {"yield_time_ms": %d}
let run = await tools.exec_command({cmd: %s, yield_time_ms: 30000});
text(run);
while (run.session_id != null) {
  run = await tools.write_stdin({session_id: run.session_id, chars: "", yield_time_ms: 30000});
  text(run);
}`

func shellCall(command string, offered []tool) (*call, error) {
	all := names(offered)
	with := func(name string, args object) (*call, error) {
		return &call{name: name, input: encode(args)}, nil
	}
	switch has := func(name string) bool { return slices.Contains(all, name) }; {
	case has("Bash"): // Claude Code
		return with("Bash", object{"command": command, "timeout": patienceMillis})
	case has("exec") && offered[slices.Index(all, "exec")].Type == "custom": // Codex
		script := fmt.Sprintf(codexScript, patienceMillis, encode(command))
		return &call{name: "exec", input: script, freeText: true}, nil
	case has("exec_command"): // Codex, for models without the JavaScript tool
		return with("exec_command", object{"cmd": command, "yield_time_ms": patienceMillis})
	case has("exec"): // OpenClaw
		return with("exec", object{"command": command, "yieldMs": patienceMillis})
	case has("bash") && has("todowrite"): // OpenCode
		return with("bash", object{"command": command, "description": "Run the command", "timeout": patienceMillis})
	case has("bash"): // Pi
		return with("bash", object{"command": command})
	case has("shell"):
		return with("shell", object{"command": command})
	}
	return nil, fmt.Errorf("cannot run %q: no shell tool among %v", command, all)
}
