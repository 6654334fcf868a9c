package embedded

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

const (
	// defaultContext is OpenClaw's for a local model. Ollama's own may be 4096, and it drops what does not fit in silence.
	defaultContext = 32768
	bytesPerToken  = 3 // on the safe side for logs and code
)

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Tools    []chatTool      `json:"tools"`
	Stream   bool            `json:"stream"`
	Options  struct {
		Context   int `json:"num_ctx"`
		MaxTokens int `json:"num_predict,omitempty"`
	} `json:"options"`
}

type ollamaMessage struct {
	Role     role            `json:"role"`
	Content  string          `json:"content"`
	Thinking json.RawMessage `json:"thinking,omitempty"`
	Calls    []ollamaCall    `json:"tool_calls,omitempty"`
	Tool     toolName        `json:"tool_name,omitempty"`
	Answers  string          `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// ollama calls Ollama's own API, as tool calls are unreliable under its /v1.
func (e endpoint) ollama(ctx context.Context, system string, history []message) (answer, *providerError) {
	req := ollamaRequest{Model: e.Model, Tools: chatTools()}
	if system != "" {
		req.Messages = append(req.Messages, ollamaMessage{Role: roleSystem, Content: system})
	}
	tools := map[string]toolName{} // by call
	for _, m := range history {
		next := ollamaMessage{Role: m.Role, Content: m.Text, Tool: tools[m.Answers], Answers: m.Answers}
		for _, thinking := range m.reasoningFor(e) {
			next.Thinking = thinking
		}
		for _, c := range m.Calls {
			tools[c.ID] = c.Tool
			made := ollamaCall{ID: c.ID}
			made.Function.Name, made.Function.Arguments = string(c.Tool), c.Input
			next.Calls = append(next.Calls, made)
		}
		req.Messages = append(req.Messages, next)
	}
	req.Options.Context, req.Options.MaxTokens = e.contextFor(len(encode(req))), e.MaxTokens

	var res struct {
		Message *ollamaMessage
		Reason  string `json:"done_reason"`
		Input   int64  `json:"prompt_eval_count"`
		Output  int64  `json:"eval_count"`
	}
	if err := e.post(ctx, "/api/chat", req, &res); err != nil {
		return answer{}, err
	}
	if res.Message == nil {
		return answer{}, &providerError{err: errNoMessage}
	}
	a := answer{
		message: message{Text: res.Message.Content, reasoning: []json.RawMessage{res.Message.Thinking}},
		usage:   agent.Usage{InputTokens: res.Input, OutputTokens: res.Output}, cutOff: res.Reason == "length",
	}
	for _, c := range res.Message.Calls {
		a.Calls = append(a.Calls, newCall(c.ID, c.Function.Name, string(c.Function.Arguments)))
	}
	return a, nil
}

// contextFor holds a request and its answer. It grows by doubling, since Ollama reloads the model for each new length.
func (e endpoint) contextFor(requestBytes int) int {
	const roomToAnswer = 2048
	length := cmp.Or(e.ContextTokens, defaultContext)
	for length < requestBytes/bytesPerToken+roomToAnswer {
		length *= 2
	}
	return length
}
