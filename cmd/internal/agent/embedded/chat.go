package embedded

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sashabaranov/go-openai"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

var errNoMessage = errors.New("its answer holds no message: check the provider's baseUrl and api")

// chat calls an OpenAI-compatible chat completions API.
func (e endpoint) chat(ctx context.Context, system string, history []message) (answer, *providerError) {
	config := openai.DefaultConfig(e.Key)
	config.BaseURL, config.HTTPClient = e.URL, e
	req := openai.ChatCompletionRequest{Model: e.Model, MaxTokens: e.MaxTokens}
	// The client refuses max_tokens for OpenAI's reasoning models, wherever they are served.
	if e.CompletionTokens || openai.NewReasoningValidator().Validate(req) != nil {
		req.MaxTokens, req.MaxCompletionTokens = 0, e.MaxTokens //nolint:staticcheck // compatible servers know only max_tokens
	}
	for _, t := range toolSpecs {
		req.Tools = append(req.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name: string(t.name), Description: t.description, Parameters: t.schema,
		}})
	}
	if system != "" {
		req.Messages = append(req.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: system})
	}
	for _, m := range history {
		next := openai.ChatCompletionMessage{Role: string(m.Role), Content: m.Text, ToolCallID: m.Answers}
		if m.route == e.Name {
			next.ReasoningContent = m.reasoning
		}
		for _, c := range m.Calls {
			next.ToolCalls = append(next.ToolCalls, openai.ToolCall{
				ID: c.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: string(c.Tool), Arguments: string(c.Input)},
			})
		}
		req.Messages = append(req.Messages, next)
	}

	res, err := openai.NewClientWithConfig(config).CreateChatCompletion(ctx, req)
	if refused, ok := errors.AsType[*openai.RequestError](err); ok {
		return answer{}, &providerError{refused.HTTPStatusCode, err}
	} else if refused, ok := errors.AsType[*openai.APIError](err); ok {
		return answer{}, &providerError{refused.HTTPStatusCode, err}
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return answer{}, &providerError{err: errNoMessage}
	} else if err != nil {
		return answer{}, &providerError{err: err}
	}
	if len(res.Choices) == 0 {
		return answer{}, &providerError{err: errNoMessage}
	}
	choice := res.Choices[0]
	a := answer{
		message: message{Text: choice.Message.Content, reasoning: choice.Message.ReasoningContent},
		usage:   agent.Usage{InputTokens: int64(res.Usage.PromptTokens), OutputTokens: int64(res.Usage.CompletionTokens)},
		cutOff:  choice.FinishReason == openai.FinishReasonLength,
	}
	if details := res.Usage.PromptTokensDetails; details != nil { // cached tokens are among the prompt's
		a.usage.CacheReadTokens = min(int64(details.CachedTokens), a.usage.InputTokens)
		a.usage.InputTokens -= a.usage.CacheReadTokens
	}
	for _, c := range choice.Message.ToolCalls {
		a.Calls = append(a.Calls, newCall(c.ID, c.Function.Name, c.Function.Arguments))
	}
	return a, nil
}
