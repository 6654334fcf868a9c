package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

type claude struct{}

// safeMode keeps the user's and the folder's hooks, plugins and MCP servers out
// of an unattended run.
const safeMode = "--safe-mode"

func (claude) profile() profile {
	return profile{title: "Claude Code", stdinArgs: []string{"-p"}, markers: []string{"CLAUDECODE"}, needsFlag: safeMode}
}

func (claude) launch(t Turn) (launch, error) {
	l := launch{
		// Without partial messages, a long answer is silence until it is whole.
		args: []string{"-p", safeMode, "--output-format", "stream-json", "--verbose", "--include-partial-messages"},
		env: []string{
			// By default even a wrong key is retried for three minutes.
			"CLAUDE_CODE_MAX_RETRIES=" + cmp.Or(envValue(t.Env, "CLAUDE_CODE_MAX_RETRIES"), "2"),
			// A backgrounded command keeps the process alive after its reply.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		},
		stdin:   strings.NewReader(t.Prompt),
		stop:    os.Interrupt, // the only signal after which it reports its cost
		decoder: &claudeDecoder{resumed: t.Resume != ""},
	}
	if t.Resume != "" {
		l.args = append(l.args, "--resume", t.Resume)
	}
	if t.MaxCostUSD > 0 { // it reports its cost only at the end
		l.args = append(l.args, "--max-budget-usd", strconv.FormatFloat(t.MaxCostUSD, 'f', -1, 64))
	}
	if t.gate != nil {
		guardClaude(&l, t.gate)
	}
	if t.Grant == nil {
		return l, nil
	}
	dirs, err := t.Grant.folders()
	if err != nil {
		return launch{}, err
	}
	// The rules go in as JSON because --allowedTools splits its values at commas and spaces.
	var settings struct {
		Permissions struct {
			Allow []string `json:"allow"`
		} `json:"permissions"`
	}
	settings.Permissions.Allow = []string{"Bash(openclaw *)"}
	for _, dir := range dirs {
		if strings.Contains(dir, "?") {
			return launch{}, fmt.Errorf("cannot grant %q to Claude Code, whose rules have no literal ?: "+
				"choose another agent with --agent", dir)
		}
		settings.Permissions.Allow = append(settings.Permissions.Allow, claudeEditRule(dir))
	}
	text, err := json.Marshal(settings)
	l.args = append(l.args, "--permission-mode", "dontAsk", "--settings", string(text))
	return l, err
}

var (
	globSyntax = lazyregexp.MustCompile(`[\\*\[\]]`)
	ruleSyntax = lazyregexp.MustCompile(`[\\()]`)
)

// claudeEditRule allows edits under dir. A rule holds a gitignore pattern, and
// each of the two has its own escapes. C:\x is written /c/x.
func claudeEditRule(dir string) string {
	path := filepath.ToSlash(dir)
	if drive := filepath.VolumeName(dir); len(drive) == len("C:") {
		path = "/" + strings.ToLower(drive[:1]) + path[2:]
	}
	pattern := globSyntax.ReplaceAllString(path, `\$0`)
	return "Edit(/" + ruleSyntax.ReplaceAllString(pattern, `\$0`) + "/**)"
}

type claudeLine struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Message       struct{ Content []claudeBlock }
	Error         string
	RetryStatus   int `json:"error_status"`
	ToolResults   []struct {
		ID       string
		NotRun   string                    `json:"non_execution_kind"`
		Decision struct{ Decision string } `json:"permission_decision"`
	} `json:"tool_result_meta"`
	claudeDenial
	claudeResult
}

type claudeBlock struct {
	Type, Text, ID, Name string
	Thinking             string
	Input                toolInput
	Call                 string `json:"tool_use_id"`
	Content              json.RawMessage
	IsError              bool `json:"is_error"`
}

type claudeDenial struct {
	Tool  string    `json:"tool_name"`
	Call  string    `json:"tool_use_id"`
	Input toolInput `json:"tool_input"`
}

type claudeResult struct {
	Result    string
	Errors    []string
	IsError   bool           `json:"is_error"`
	Status    int            `json:"api_error_status"`
	Reason    string         `json:"terminal_reason"`
	Denials   []claudeDenial `json:"permission_denials"`
	TotalCost *float64       `json:"total_cost_usd"`
	Usage     struct {
		Input      int64 `json:"input_tokens"`
		Output     int64 `json:"output_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
	}
	ByModel map[string]struct {
		InputTokens, OutputTokens                      int64
		CacheReadInputTokens, CacheCreationInputTokens int64
		CostUSD                                        *float64
	} `json:"model_usage_since_last_result"`
}

type claudeDecoder struct {
	resumed  bool
	calls    openCalls
	apiError string  // the code on the latest message, if it stood for a failed request
	counted  float64 // the part of total_cost_usd already reported
}

func (d *claudeDecoder) decode(line []byte) []Event {
	var l claudeLine
	if !parse(line, &l) {
		return nil
	}
	switch l.Type {
	case "system":
		return d.system(l)
	case "assistant":
		return d.assistant(l)
	case "user":
		return d.toolResults(l)
	case "stream_event":
		return []Event{{Kind: KindProgress}}
	case "tool_progress":
		return []Event{{Kind: KindHeartbeat}}
	case "result":
		return d.result(l)
	}
	return nil
}

func (d *claudeDecoder) system(l claudeLine) []Event {
	switch l.Subtype {
	case "init":
		return []Event{{Kind: KindStart, Conversation: l.Session}}
	case "api_retry":
		message := "request failed: " + l.Error
		if l.RetryStatus != 0 {
			message = fmt.Sprintf("status %d: %s", l.RetryStatus, l.Error)
		}
		return []Event{providerEvent(KindRetry, l.RetryStatus, message)}
	case "permission_denied":
		e := d.calls.as(KindDenied, l.Call)
		e.Tool = cmp.Or(e.Tool, l.Tool)
		return []Event{e}
	}
	return nil
}

func (d *claudeDecoder) assistant(l claudeLine) (events []Event) {
	// A failed request is dressed as a message. The result repeats its text.
	if d.apiError = l.Error; d.apiError != "" {
		return nil
	}
	for _, block := range l.Message.Content {
		switch block.Type {
		case "text":
			events = append(events, Event{Kind: KindText, Text: block.Text})
		case "tool_use":
			events = append(events, d.calls.start(block.ID, block.Name, block.Input))
		default:
			events = append(events, reasoning(block.Thinking))
		}
	}
	return events
}

func (d *claudeDecoder) toolResults(l claudeLine) (events []Event) {
	for _, block := range l.Message.Content {
		if block.Type != "tool_result" {
			continue
		}
		end := d.calls.as(KindToolEnd, block.Call)
		end.Text, end.Failed = contentText(block.Content), block.IsError
		events = append(events, end)
		for _, meta := range l.ToolResults {
			unchecked := meta.NotRun == "cancelled" && strings.Contains(end.Text, "PreToolUse hook")
			if meta.ID == block.Call && (meta.Decision.Decision == "reject" || meta.NotRun == "permission-rule" || unchecked) {
				events = append(events, d.calls.as(KindDenied, block.Call))
			}
		}
	}
	return events
}

func (d *claudeDecoder) result(l claudeLine) []Event {
	events := []Event{{Kind: KindUsage, Usage: d.usage(l.claudeResult)}}
	for _, denial := range l.Denials {
		events = append(events, Event{Kind: KindDenied, Call: denial.Call, Tool: denial.Tool, Text: denial.Input.subject()})
	}
	message := cmp.Or(l.Result, strings.Join(l.Errors, "; "), l.Subtype)
	switch {
	case d.apiError != "" || l.Reason == "api_error" || l.Status != 0:
		failure := providerEvent(KindFailure, l.Status, message)
		if failure.Class == ClassOther {
			failure.Class = Classify(0, d.apiError)
		}
		return append(events, failure)
	case l.IsError || strings.HasPrefix(l.Subtype, "error"):
		return append(events, Event{Kind: KindFailure, Text: message, CostCapped: l.Subtype == "error_max_budget_usd"})
	}
	return append(events, Event{Kind: KindEnd, Text: l.Result})
}

func (d *claudeDecoder) usage(r claudeResult) (sum Usage) {
	for _, m := range r.ByModel {
		sum = sum.Add(Usage{
			InputTokens: m.InputTokens, OutputTokens: m.OutputTokens,
			CacheReadTokens: m.CacheReadInputTokens, CacheWriteTokens: m.CacheCreationInputTokens,
		}.priced(m.CostUSD))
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
	return Usage{
		InputTokens: r.Usage.Input, OutputTokens: r.Usage.Output,
		CacheReadTokens: r.Usage.CacheRead, CacheWriteTokens: r.Usage.CacheWrite,
	}.priced(cost)
}

// contentText reads content that is either a string or a list of blocks.
func contentText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	parse(content, &blocks)
	var b strings.Builder
	for _, block := range blocks {
		b.WriteString(block.Text)
	}
	return b.String()
}
