package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// The provider stores nothing, so each request carries the reasoning so far, encrypted.
type responsesRequest struct {
	Model        string            `json:"model"`
	Instructions string            `json:"instructions,omitempty"`
	Input        []json.RawMessage `json:"input"`
	Tools        []responsesTool   `json:"tools"`
	MaxTokens    int               `json:"max_output_tokens,omitempty"`
	Store        bool              `json:"store"`
	Include      []string          `json:"include,omitempty"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"` // which is the default, and allows no optional argument
}

type responsesItem struct {
	Type      string `json:"type"`
	Role      role   `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

// plainModel matches those of OpenAI that refuse a request for their reasoning.
var plainModel = lazyregexp.MustCompile(`^(gpt-[34]|chatgpt-)|-chat(-|$)`)

// takesToolsOnlyInResponses reports a model that cannot both reason and call tools in a chat.
func takesToolsOnlyInResponses(model string) bool { return strings.HasPrefix(model, "gpt-6") }

// responses calls the OpenAI Responses API.
func (e endpoint) responses(ctx context.Context, system string, history []message) (answer, *providerError) {
	req := responsesRequest{Model: e.Model, Instructions: system, Input: e.responsesInput(history), MaxTokens: e.MaxTokens}
	for _, f := range functions {
		req.Tools = append(req.Tools, responsesTool{Type: "function", function: f})
	}
	if !plainModel.MatchString(e.Model) {
		req.Include = []string{"reasoning.encrypted_content"}
	}
	if takesToolsOnlyInResponses(e.Model) {
		req.Reasoning.Effort = "medium"
	}

	var res struct {
		Status string
		Error  struct{ Code, Message string }
		Output []json.RawMessage
		Usage  struct {
			Input   int64        `json:"input_tokens"`
			Output  int64        `json:"output_tokens"`
			Details cachedTokens `json:"input_tokens_details"`
		}
	}
	if err := e.post(ctx, "/responses", req, &res); err != nil {
		return answer{}, err
	}
	a := answer{
		message: readOutput(res.Output), cutOff: res.Status == "incomplete",
		usage: splitUsage(res.Usage.Input, res.Usage.Details.Cached, res.Usage.Output),
	}
	switch {
	case res.Error.Message != "":
		return a, &providerError{err: errors.New(res.Error.Code + ": " + res.Error.Message)}
	case res.Status == "" && res.Output == nil:
		return a, &providerError{err: errNoMessage}
	}
	return a, nil
}

// readOutput keeps the whole output to send back, since a reasoning item is refused without those that followed it.
func readOutput(output []json.RawMessage) message {
	m := message{reasoning: output}
	for _, raw := range output {
		var item struct {
			Type, Name, Arguments string
			CallID                string `json:"call_id"`
			Encrypted             string `json:"encrypted_content"`
			Content               []struct{ Text, Refusal string }
		}
		_ = json.Unmarshal(raw, &item) // an item of another shape is of a type that is not read
		switch item.Type {
		case "message":
			for _, part := range item.Content {
				m.Text += part.Text + part.Refusal
			}
		case "function_call":
			m.Calls = append(m.Calls, newCall(item.CallID, item.Name, item.Arguments))
		case "reasoning":
			if item.Encrypted == "" && len(item.Content) == 0 {
				m.reasoning = nil // a bare id names what was not stored
			}
		}
	}
	return m
}

func (e endpoint) responsesInput(history []message) (input []json.RawMessage) {
	sentAs := map[string]string{} // each call's id, by ours
	for _, m := range history {
		switch own := m.reasoningFor(e); {
		case m.Role == roleTool:
			input = append(input, encode(responsesItem{Type: "function_call_output", CallID: sentAs[m.Answers], Output: m.Text}))
		case own != nil:
			input = append(input, own...)
			for _, c := range m.Calls {
				sentAs[c.ID] = c.givenID
			}
		default:
			if strings.TrimSpace(m.Text) != "" {
				input = append(input, encode(responsesItem{Type: "message", Role: m.Role, Content: m.Text}))
			}
			for _, c := range m.Calls {
				sentAs[c.ID] = c.ID
				made := responsesItem{Type: "function_call", CallID: c.ID, Name: string(c.Tool), Arguments: string(c.Input)}
				input = append(input, encode(made))
			}
		}
	}
	return input
}
