package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	Tools               []chatTool    `json:"tools"`
	MaxTokens           int           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string        `json:"reasoning_effort,omitempty"`
}

type chatMessage struct {
	Role    role       `json:"role"`
	Content chatText   `json:"content,omitempty"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	Answers string     `json:"tool_call_id,omitempty"`
	chatReasoning
}

// chatText is a string. Mistral's reasoning models give a list of chunks, of which those with text count.
type chatText string

func (t *chatText) UnmarshalJSON(data []byte) error {
	var chunks []struct{ Text string }
	if json.Unmarshal(data, &chunks) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	for _, chunk := range chunks {
		*t += chatText(chunk.Text)
	}
	return nil
}

// A chatError comes with status 200 from OpenRouter, once a model has begun its work.
type chatError struct {
	Code    json.RawMessage // the status that it would have had, or a word
	Message string
}

func (e *chatError) failure() *providerError {
	status, _ := strconv.Atoi(string(e.Code)) // a word leaves it to the message
	return &providerError{status: status, err: fmt.Errorf("error %s: %s", e.Code, e.Message)}
}

// chatReasoning is what compatible servers want back: DeepSeek the text, and OpenRouter the details.
type chatReasoning struct {
	Text    string          `json:"reasoning_content,omitempty"`
	Details json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"` // Gemini's thought signature
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func chatTools() (all []chatTool) {
	for _, f := range functions {
		all = append(all, chatTool{"function", f})
	}
	return all
}

var (
	// reasoningModel matches those of OpenAI that refuse max_tokens, wherever they are served.
	reasoningModel = lazyregexp.MustCompile(`^(o\d|gpt-[5-9])`)
	// toolsNeedNoReasoning matches those that take tools in a chat only with their reasoning off.
	toolsNeedNoReasoning = lazyregexp.MustCompile(`^gpt-(5\.6|6-sol|6-luna)(-|$)`)
)

// chat calls an OpenAI-compatible chat completions API.
func (e endpoint) chat(ctx context.Context, system string, history []message) (answer, *providerError) {
	req := chatRequest{Model: e.Model, Tools: chatTools(), MaxTokens: e.MaxTokens}
	if e.CompletionTokens || reasoningModel.MatchString(e.Model) {
		req.MaxTokens, req.MaxCompletionTokens = 0, e.MaxTokens
	}
	if toolsNeedNoReasoning.MatchString(e.Model) {
		req.ReasoningEffort = "none"
	}
	if system != "" {
		req.Messages = append(req.Messages, chatMessage{Role: roleSystem, Content: chatText(system)})
	}
	for _, m := range history {
		req.Messages = append(req.Messages, e.chatMessage(m))
	}

	var res struct {
		Choices []struct {
			Message      chatMessage
			FinishReason string `json:"finish_reason"`
			Error        *chatError
		}
		Error *chatError
		Usage struct {
			Prompt     int64        `json:"prompt_tokens"`
			Completion int64        `json:"completion_tokens"`
			Details    cachedTokens `json:"prompt_tokens_details"`
		}
	}
	if err := e.post(ctx, "/chat/completions", req, &res); err != nil {
		return answer{}, err
	}
	a := answer{usage: splitUsage(res.Usage.Prompt, res.Usage.Details.Cached, res.Usage.Completion)}
	switch {
	case res.Error != nil:
		return a, res.Error.failure()
	case len(res.Choices) == 0:
		return a, &providerError{err: errNoMessage}
	case res.Choices[0].Error != nil:
		return a, res.Choices[0].Error.failure()
	}
	switch res.Choices[0].FinishReason {
	case "length", "model_length":
		a.cutOff = true
	case "content_filter":
		return a, &providerError{err: errRefused}
	case "error":
		return a, &providerError{status: http.StatusBadGateway, err: errors.New("the model failed while it answered")}
	}
	said := res.Choices[0].Message
	a.message = message{Text: string(said.Content), reasoning: []json.RawMessage{encode(said.chatReasoning)}}
	for _, c := range said.Calls {
		made := newCall(c.ID, c.Function.Name, c.Function.Arguments)
		made.signature = c.Extra
		a.Calls = append(a.Calls, made)
	}
	return a, nil
}

func (e endpoint) chatMessage(m message) chatMessage {
	out := chatMessage{Role: m.Role, Content: chatText(m.Text), Answers: m.Answers}
	for _, reasoning := range m.reasoningFor(e) {
		_ = json.Unmarshal(reasoning, &out.chatReasoning) // chat encoded it
	}
	for _, c := range m.Calls {
		next := chatCall{ID: c.ID, Type: "function"}
		next.Function.Name, next.Function.Arguments = string(c.Tool), string(c.Input)
		if m.route == e.Name {
			next.Extra = c.signature
		} else if strings.HasPrefix(e.Model, "gemini") {
			next.Extra = json.RawMessage(`{"google":{"thought_signature":"` + foreignSignature + `"}}`)
		}
		out.Calls = append(out.Calls, next)
	}
	return out
}

type cachedTokens struct {
	Cached int64 `json:"cached_tokens"`
}

// splitUsage is for the APIs that count cached tokens among the prompt's.
func splitUsage(prompt, cached, output int64) agent.Usage {
	cached = min(cached, prompt)
	return agent.Usage{InputTokens: prompt - cached, CacheReadTokens: cached, OutputTokens: output}
}
