package modeltest

import (
	"encoding/json"
	"errors"
	"strings"
)

// Google's generateContent.

var errNoSignature = errors.New("a function call lacks its thought signature")

// isSignature accepts one that this server gave, and Google's stand-in for the calls of another model.
func isSignature(text string) bool {
	return strings.HasPrefix(text, "signed_") || text == "skip_thought_signature_validator"
}

func checkGemini(raw []byte) error {
	var req struct {
		Contents []struct {
			Role  string
			Parts []struct {
				FunctionCall, FunctionResponse *struct{ Name string }
				ThoughtSignature               string
			}
		}
	}
	if err := json.Unmarshal(raw, &req); err != nil {
		return err
	}
	for _, content := range req.Contents {
		if (content.Role != "user" && content.Role != "model") || len(content.Parts) == 0 {
			return errors.New("a message has no parts, or an unknown role")
		}
		for _, part := range content.Parts {
			if part.FunctionCall != nil && !isSignature(part.ThoughtSignature) {
				return errNoSignature
			}
			if part.FunctionResponse != nil && part.FunctionResponse.Name == "" {
				return errors.New("a function response has no name")
			}
		}
	}
	return nil
}

func wholeGemini(r reply) object {
	parts := []object{}
	if r.text != "" {
		parts = append(parts, object{"text": r.text})
	}
	if r.call != nil {
		made := object{"name": r.call.name, "args": json.RawMessage(r.call.input)}
		parts = append(parts, object{"functionCall": made, "thoughtSignature": r.id("signed")})
	}
	return object{
		"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens},
	}
}
