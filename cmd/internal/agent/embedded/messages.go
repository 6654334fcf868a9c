package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// defaultOutputTokens is for the Messages API, which requires a limit.
const defaultOutputTokens = 8192

type messagesRequest struct {
	Model     string         `json:"model"`
	MaxTokens int            `json:"max_tokens"`
	System    string         `json:"system,omitempty"`
	Tools     []messagesTool `json:"tools"`
	Messages  []messagesTurn `json:"messages"`
}

type messagesTool struct {
	Name        toolName `json:"name"`
	Description string   `json:"description"`
	Parameters  schema   `json:"input_schema"`
}

type messagesTurn struct {
	Role    role              `json:"role"`
	Content []json.RawMessage `json:"content"`
}

type messagesBlock struct {
	Type    string          `json:"type"`
	Text    string          `json:"text,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Answers string          `json:"tool_use_id,omitempty"`
	Content string          `json:"content,omitempty"`
	Failed  bool            `json:"is_error,omitempty"`
}

// messages calls the Anthropic Messages API.
func (e endpoint) messages(ctx context.Context, system string, history []message) (answer, *providerError) {
	req := messagesRequest{Model: e.Model, MaxTokens: cmp.Or(e.MaxTokens, defaultOutputTokens), System: system}
	for _, t := range functions {
		req.Tools = append(req.Tools, messagesTool(t))
	}
	for _, m := range history {
		next := e.messagesTurn(m)
		if last := len(req.Messages) - 1; last >= 0 && req.Messages[last].Role == roleUser && next.Role == roleUser {
			// The results of parallel calls belong in one message.
			req.Messages[last].Content = append(req.Messages[last].Content, next.Content...)
		} else {
			req.Messages = append(req.Messages, next)
		}
	}

	var res struct {
		Content    []json.RawMessage
		StopReason string `json:"stop_reason"`
		Usage      agent.AnthropicUsage
	}
	if err := e.post(ctx, "/v1/messages", req, &res); err != nil {
		return answer{}, err
	}
	if res.StopReason == "" && len(res.Content) == 0 {
		return answer{}, &providerError{err: errNoMessage}
	}
	a := answer{usage: agent.Usage(res.Usage)}
	switch res.StopReason {
	case "max_tokens", "model_context_window_exceeded":
		a.cutOff = true
	case "refusal":
		return a, &providerError{err: errRefused}
	}
	for _, raw := range res.Content {
		var block messagesBlock
		_ = json.Unmarshal(raw, &block) // a block of another shape is of a type that is not read
		switch block.Type {
		case "text":
			a.Text += block.Text
		case "tool_use":
			a.Calls = append(a.Calls, newCall(block.ID, block.Name, string(block.Input)))
		case "thinking", "redacted_thinking":
			a.reasoning = append(a.reasoning, raw)
		}
	}
	return a, nil
}

func (e endpoint) messagesTurn(m message) messagesTurn {
	if m.Role == roleTool {
		result := messagesBlock{Type: "tool_result", Answers: m.Answers, Content: m.Text, Failed: m.Failed}
		return messagesTurn{roleUser, []json.RawMessage{encode(result)}}
	}
	blocks := m.reasoningFor(e)
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, encode(messagesBlock{Type: "text", Text: m.Text}))
	}
	for _, c := range m.Calls {
		blocks = append(blocks, encode(messagesBlock{Type: "tool_use", ID: c.ID, Name: string(c.Tool), Input: c.Input}))
	}
	return messagesTurn{m.Role, blocks}
}
