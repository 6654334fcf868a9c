// Package claude starts a turn of Claude Code, puts the guard in place, and decodes its output.
package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Driver is the [agent.Driver] of Claude Code.
type Driver struct{}

func (Driver) Launch(t agent.Turn) (agent.Launch, error) {
	l := agent.Launch{
		// Without partial messages, a long answer is silence until it is whole.
		Args: []string{"-p", agent.SafeMode, "--output-format", "stream-json", "--verbose", "--include-partial-messages"},
		Env: []string{
			// By default even a wrong key is retried for three minutes.
			"CLAUDE_CODE_MAX_RETRIES=" + cmp.Or(t.Env.Get("CLAUDE_CODE_MAX_RETRIES"), "2"),
			// A backgrounded command keeps the process alive after its reply.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		},
		Stdin:  strings.NewReader(t.Prompt),
		Stop:   syscall.SIGINT, // the only signal after which it reports its cost
		Decode: (&decoder{resumed: t.Resume != ""}).decode,
	}
	if t.Resume != "" {
		l.Args = append(l.Args, "--resume", t.Resume)
	}
	if t.MaxCostUSD > 0 { // it reports its cost only at the end
		l.Args = append(l.Args, "--max-budget-usd", strconv.FormatFloat(t.MaxCostUSD, 'f', -1, 64))
	}
	if t.Gate() != nil {
		addGuard(&l, t.Gate())
	}
	if t.Grant == nil {
		return l, nil
	}
	dirs, err := t.Grant.Folders()
	if err != nil {
		return agent.Launch{}, err
	}
	rules := []string{"Bash(openclaw *)"}
	for _, dir := range dirs {
		if strings.Contains(dir, "?") {
			return agent.Launch{}, fmt.Errorf("cannot grant %q to Claude Code, whose rules have no literal ?: "+
				"choose another agent with --agent", dir)
		}
		rules = append(rules, editRule(dir))
	}
	// The rules go in as JSON because --allowedTools splits its values at commas and spaces.
	allowed, err := json.Marshal(rules)
	l.Args = append(l.Args, "--permission-mode", "dontAsk", "--settings", `{"permissions":{"allow":`+string(allowed)+`}}`)
	return l, err
}

var (
	globSyntax = lazyregexp.MustCompile(`[\\*\[\]]`)
	ruleSyntax = lazyregexp.MustCompile(`[\\()]`)
)

// editRule allows edits under dir. A rule holds a gitignore pattern, and
// each of the two has its own escapes. C:\x is written /c/x.
func editRule(dir string) string {
	path := filepath.ToSlash(dir)
	if drive := filepath.VolumeName(dir); len(drive) == len("C:") {
		path = "/" + strings.ToLower(drive[:1]) + path[2:]
	}
	pattern := globSyntax.ReplaceAllString(path, `\$0`)
	return "Edit(/" + ruleSyntax.ReplaceAllString(pattern, `\$0`) + "/**)"
}

type record struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Message       struct{ Content []contentBlock }
	Error         string
	RetryStatus   int `json:"error_status"`
	ToolResults   []struct {
		ID       string
		NotRun   string                    `json:"non_execution_kind"`
		Decision struct{ Decision string } `json:"permission_decision"`
	} `json:"tool_result_meta"`
	toolDenial
	result
}

type contentBlock struct {
	Type, Text, ID, Name string
	Thinking             string
	Input                agent.ToolInput
	Call                 string `json:"tool_use_id"`
	Content              json.RawMessage
	IsError              bool `json:"is_error"`
}

type toolDenial struct {
	Tool  string          `json:"tool_name"`
	Call  string          `json:"tool_use_id"`
	Input agent.ToolInput `json:"tool_input"`
}

type result struct {
	Result    string
	Errors    []string
	IsError   bool         `json:"is_error"`
	Status    int          `json:"api_error_status"`
	Reason    string       `json:"terminal_reason"`
	Denials   []toolDenial `json:"permission_denials"`
	TotalCost *float64     `json:"total_cost_usd"`
	Usage     agent.AnthropicUsage
	ByModel   map[string]struct {
		InputTokens, OutputTokens                      int64
		CacheReadInputTokens, CacheCreationInputTokens int64
		CostUSD                                        *float64
	} `json:"model_usage_since_last_result"`
}

type decoder struct {
	resumed  bool
	calls    agent.OpenCalls
	apiError string  // the code on the latest message, if it stood for a failed request
	counted  float64 // the part of total_cost_usd already reported
}

func (d *decoder) decode(line []byte) []agent.Event {
	var l record
	wire.Parse(line, &l)
	switch l.Type {
	case "system":
		return d.system(l)
	case "assistant":
		return d.assistant(l)
	case "user":
		return d.toolResults(l)
	case "stream_event":
		return []agent.Event{{Kind: agent.KindProgress}}
	case "tool_progress":
		return []agent.Event{{Kind: agent.KindHeartbeat}}
	case "result":
		return d.result(l)
	}
	return nil
}

func (d *decoder) system(l record) []agent.Event {
	switch l.Subtype {
	case "init":
		return []agent.Event{{Kind: agent.KindStart, Conversation: l.Session}}
	case "api_retry":
		message := "request failed: " + l.Error
		if l.RetryStatus != 0 {
			message = fmt.Sprintf("status %d: %s", l.RetryStatus, l.Error)
		}
		return []agent.Event{agent.ProviderEvent(agent.KindRetry, l.RetryStatus, message)}
	case "permission_denied":
		e := d.calls.As(agent.KindDenied, l.Call)
		e.Tool = cmp.Or(e.Tool, l.Tool)
		return []agent.Event{e}
	}
	return nil
}

func (d *decoder) assistant(l record) (events []agent.Event) {
	// A failed request is dressed as a message. The result repeats its text.
	d.apiError = l.Error
	if d.apiError != "" {
		return nil
	}
	for _, block := range l.Message.Content {
		switch block.Type {
		case "text":
			events = append(events, agent.Event{Kind: agent.KindText, Text: block.Text})
		case "tool_use":
			events = append(events, d.calls.Start(block.ID, block.Name, block.Input))
		default:
			events = append(events, agent.Reasoning(block.Thinking))
		}
	}
	return events
}

func (d *decoder) toolResults(l record) (events []agent.Event) {
	for _, block := range l.Message.Content {
		if block.Type != "tool_result" {
			continue
		}
		end := d.calls.As(agent.KindToolEnd, block.Call)
		end.Text, end.Failed = wire.ContentText(block.Content), block.IsError
		events = append(events, end)
		for _, meta := range l.ToolResults {
			unchecked := meta.NotRun == "cancelled" && strings.Contains(end.Text, "PreToolUse hook")
			if meta.ID == block.Call && (meta.Decision.Decision == "reject" || meta.NotRun == "permission-rule" || unchecked) {
				events = append(events, d.calls.As(agent.KindDenied, block.Call))
			}
		}
	}
	return events
}

func (d *decoder) result(l record) []agent.Event {
	events := []agent.Event{{Kind: agent.KindUsage, Usage: d.usage(l.result)}}
	for _, denial := range l.Denials {
		events = append(events, agent.Event{Kind: agent.KindDenied, Call: denial.Call, Tool: denial.Tool, Text: denial.Input.Subject()})
	}
	message := cmp.Or(l.Result, strings.Join(l.Errors, "; "), l.Subtype)
	switch {
	case d.apiError != "" || l.Reason == "api_error" || l.Status != 0:
		failure := agent.ProviderEvent(agent.KindFailure, l.Status, message)
		if failure.Class == agent.ClassOther {
			failure.Class = agent.Classify(0, d.apiError)
		}
		return append(events, failure)
	case l.IsError || strings.HasPrefix(l.Subtype, "error"):
		return append(events, agent.Event{Kind: agent.KindFailure, Text: message, CostCapped: l.Subtype == "error_max_budget_usd"})
	}
	return append(events, agent.Event{Kind: agent.KindEnd, Text: l.Result})
}

func (d *decoder) usage(r result) (sum agent.Usage) {
	for _, m := range r.ByModel {
		sum = sum.Add(agent.Usage{
			InputTokens: m.InputTokens, OutputTokens: m.OutputTokens,
			CacheReadTokens: m.CacheReadInputTokens, CacheWriteTokens: m.CacheCreationInputTokens,
		}.Priced(m.CostUSD))
	}
	// total_cost_usd covers the whole conversation, so it gives this turn's
	// cost only in a new one.
	var cost *float64
	if r.TotalCost != nil && !d.resumed {
		cost, d.counted = new(*r.TotalCost-d.counted), *r.TotalCost
	}
	if len(r.ByModel) > 0 {
		return sum
	}
	return agent.Usage(r.Usage).Priced(cost)
}
