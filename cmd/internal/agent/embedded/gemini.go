package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// foreignSignature is what Gemini accepts in place of a thought signature, on a call that another model made.
const foreignSignature = "skip_thought_signature_validator"

const roleModel role = "model"

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction,omitzero"`
	Contents []geminiContent `json:"contents"`
	Tools    []geminiTools   `json:"tools"`
	Config   struct {
		MaxTokens int `json:"maxOutputTokens"`
	} `json:"generationConfig,omitzero"`
}

type geminiTools struct {
	Functions []function `json:"functionDeclarations"`
}

type geminiContent struct {
	Role  role              `json:"role,omitempty"`
	Parts []json.RawMessage `json:"parts"`
}

type geminiPart struct {
	Text      string          `json:"text,omitempty"`
	Thought   bool            `json:"thought,omitempty"`
	Call      *geminiFunction `json:"functionCall,omitempty"`
	Result    *geminiFunction `json:"functionResponse,omitempty"`
	Signature string          `json:"thoughtSignature,omitempty"`
}

type geminiFunction struct {
	ID       string          `json:"id,omitempty"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response struct {
		Output string `json:"output"`
	} `json:"response,omitzero"`
}

// gemini calls Google's generateContent API.
func (e endpoint) gemini(ctx context.Context, system string, history []message) (answer, *providerError) {
	req := geminiRequest{Contents: e.geminiContents(history), Tools: []geminiTools{{functions}}}
	req.Config.MaxTokens = e.MaxTokens
	if system != "" {
		req.System.Parts = []json.RawMessage{encode(geminiPart{Text: system})}
	}

	var res struct {
		Candidates []struct {
			Content      geminiContent
			FinishReason string
		}
		PromptFeedback struct{ BlockReason string }
		UsageMetadata  struct {
			PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64
		}
	}
	path := "/models/" + url.PathEscape(strings.TrimPrefix(e.Model, "models/")) + ":generateContent"
	if err := e.post(ctx, path, req, &res); err != nil {
		return answer{}, err
	}
	used := res.UsageMetadata
	output := used.CandidatesTokenCount + used.ThoughtsTokenCount
	a := answer{usage: splitUsage(used.PromptTokenCount, used.CachedContentTokenCount, output)}
	ending := res.PromptFeedback.BlockReason
	if len(res.Candidates) > 0 {
		// A signature may be on any part, so all go back as they came.
		a.reasoning, ending = res.Candidates[0].Content.Parts, cmp.Or(res.Candidates[0].FinishReason, "STOP")
	}
	for _, raw := range a.reasoning {
		var part geminiPart
		_ = json.Unmarshal(raw, &part) // a part of another shape is not read
		if part.Call != nil {
			a.Calls = append(a.Calls, newCall(part.Call.ID, part.Call.Name, string(part.Call.Args)))
		} else if !part.Thought {
			a.Text += part.Text
		}
	}
	switch a.cutOff = ending == "MAX_TOKENS"; {
	case ending == "":
		return a, &providerError{err: errNoMessage}
	case ending == "MALFORMED_FUNCTION_CALL": // a slip of the model, which the next try seldom repeats
		return a, &providerError{status: http.StatusBadGateway, err: errors.New("it gave no answer: " + ending)}
	case ending != "STOP" && !a.cutOff:
		return a, &providerError{err: errors.New("it gave no answer: " + ending)}
	}
	return a, nil
}

func (e endpoint) geminiContents(history []message) (contents []geminiContent) {
	made := map[string]geminiFunction{} // each call as it was sent, by our id
	for i, m := range history {
		if m.Role == roleTool {
			result := made[m.Answers]
			result.Response.Output = m.Text
			if history[i-1].Role != roleTool { // the results of parallel calls belong in one message
				contents = append(contents, geminiContent{Role: roleUser})
			}
			last := &contents[len(contents)-1]
			last.Parts = append(last.Parts, encode(geminiPart{Result: &result}))
			continue
		}
		next, isOwn := geminiContent{roleUser, m.reasoningFor(e)}, m.route == e.Name
		if m.Role == roleAssistant {
			next.Role = roleModel
		}
		if !isOwn && strings.TrimSpace(m.Text) != "" {
			next.Parts = append(next.Parts, encode(geminiPart{Text: m.Text}))
		}
		for _, c := range m.Calls {
			if isOwn {
				made[c.ID] = geminiFunction{ID: c.givenID, Name: string(c.Tool)}
				continue
			}
			made[c.ID] = geminiFunction{Name: string(c.Tool)}
			call := geminiFunction{Name: string(c.Tool), Args: c.Input}
			next.Parts = append(next.Parts, encode(geminiPart{Call: &call, Signature: foreignSignature}))
		}
		contents = append(contents, next)
	}
	return contents
}
