package modeltest

import (
	"encoding/json"
	"errors"
	"strings"
)

// OpenAI chat completions.

func checkChat(raw []byte) error {
	var req struct {
		Model    string
		Effort   string `json:"reasoning_effort"`
		Tools    []json.RawMessage
		Messages []struct {
			Calls []struct {
				Extra struct {
					Google struct {
						Signature string `json:"thought_signature"`
					}
				} `json:"extra_content"`
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(raw, &req); err != nil || len(req.Tools) == 0 {
		return err
	}
	if req.Model == "gpt-6-astra" || (req.Model == "gpt-5.6" && req.Effort != "none") {
		return errors.New("this model takes no tools in a chat while it reasons")
	}
	for _, m := range req.Messages {
		if strings.HasPrefix(req.Model, "gemini") && len(m.Calls) > 0 && !isSignature(m.Calls[0].Extra.Google.Signature) {
			return errNoSignature
		}
	}
	return nil
}

func wholeChat(r reply) object {
	body := completion(r, "chat.completion", object{"message": chatMessage(r), "finish_reason": finishReason(r)})
	body["usage"] = chatUsage()
	return body
}

func streamChat(e events, r reply) {
	const kind = "chat.completion.chunk"
	e.data(encode(completion(r, kind, object{"delta": chatMessage(r), "finish_reason": nil})))
	last := completion(r, kind, object{"delta": object{}, "finish_reason": finishReason(r)})
	last["usage"] = chatUsage()
	e.data(encode(last))
	e.data("[DONE]")
}

func completion(r reply, kind string, choice object) object {
	choice["index"] = 0
	return object{"id": r.id("chatcmpl"), "object": kind, "created": 1, "model": r.model, "choices": []object{choice}}
}

func chatMessage(r reply) object {
	message := object{"role": "assistant", "content": r.text}
	if r.call != nil {
		made := object{
			"index": 0, "id": r.id("call"), "type": "function",
			"function": object{"name": r.call.name, "arguments": r.call.input},
		}
		if strings.HasPrefix(r.model, "gemini") {
			made["extra_content"] = object{"google": object{"thought_signature": r.id("signed")}}
		}
		message["tool_calls"] = []object{made}
	}
	return message
}

func finishReason(r reply) string {
	if r.call != nil {
		return "tool_calls"
	}
	return "stop"
}

func chatUsage() object {
	return object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
}
