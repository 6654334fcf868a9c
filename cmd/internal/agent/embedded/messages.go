package embedded

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// defaultOutputTokens is for the Messages API, which requires a limit.
const defaultOutputTokens = 8192

// messages calls the Anthropic Messages API.
func (e endpoint) messages(ctx context.Context, system string, history []message) (answer, *providerError) {
	key := option.WithAPIKey(e.Key)
	if e.Bearer {
		key = option.WithAuthToken(e.Key)
	}
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithoutOpenTelemetry(), key,
		option.WithBaseURL(e.URL), option.WithHTTPClient(e), option.WithMaxRetries(0), option.WithRequestTimeout(e.Timeout))
	params := anthropic.MessageNewParams{Model: e.Model, MaxTokens: int64(cmp.Or(e.MaxTokens, defaultOutputTokens))}
	if system != "" {
		params.System = []anthropic.TextBlockParam{{Text: system}}
	}
	for _, t := range toolSpecs {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: string(t.name), Description: anthropic.String(t.description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: t.schema.Properties, Required: t.schema.Required},
		}})
	}
	for _, m := range history {
		next := e.messageParam(m)
		if last := len(params.Messages) - 1; last >= 0 && params.Messages[last].OfUser != nil && next.OfUser != nil {
			user := params.Messages[last].OfUser // the results of parallel calls belong in one message
			user.Content = append(user.Content, next.OfUser.Content...)
		} else {
			params.Messages = append(params.Messages, next)
		}
	}

	res, err := client.Messages.New(ctx, params)
	if refused, ok := errors.AsType[*anthropic.Error](err); ok {
		return answer{}, &providerError{refused.StatusCode, err}
	} else if err != nil {
		return answer{}, &providerError{err: err}
	}
	if res == nil || res.StopReason == "" && len(res.Content) == 0 {
		return answer{}, &providerError{err: errNoMessage}
	}
	a := answer{cutOff: res.StopReason == anthropic.StopReasonMaxTokens, usage: agent.Usage{
		InputTokens: res.Usage.InputTokens, OutputTokens: res.Usage.OutputTokens,
		CacheReadTokens: res.Usage.CacheReadInputTokens, CacheWriteTokens: res.Usage.CacheCreationInputTokens,
	}}
	for _, block := range res.Content {
		switch block.Type {
		case "text":
			a.Text += block.Text
		case "tool_use":
			a.Calls = append(a.Calls, newCall(block.ID, block.Name, string(block.Input)))
		case "thinking", "redacted_thinking":
			a.thinking = append(a.thinking, block.ToParam())
		}
	}
	return a, nil
}

func (e endpoint) messageParam(m message) anthropic.MessageParam {
	switch m.Role {
	case roleUser:
		return anthropic.NewUserMessage(anthropic.NewTextBlock(m.Text))
	case roleTool:
		return anthropic.NewUserMessage(anthropic.NewToolResultBlock(m.Answers, m.Text, m.Failed))
	}
	var blocks []anthropic.ContentBlockParamUnion
	if m.route == e.Name {
		blocks = append(blocks, m.thinking...)
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, c := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(c.ID, c.Input, string(c.Tool)))
	}
	return anthropic.NewAssistantMessage(blocks...)
}
