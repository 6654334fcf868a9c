package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// Anthropic Messages.

func checkMessages(raw []byte) error {
	var req struct {
		MaxTokens int `json:"max_tokens"`
		Messages  []struct{ Content json.RawMessage }
	}
	if err := json.Unmarshal(raw, &req); err != nil || req.MaxTokens <= 0 {
		return errors.New("max_tokens is required")
	}
	for i, m := range req.Messages {
		var blocks []struct{ Type, Signature string }
		_ = json.Unmarshal(m.Content, &blocks) // a string has none
		for _, block := range blocks {
			if block.Type == "thinking" && block.Signature != bindThinking(raw, i) {
				return fmt.Errorf("the thinking block of message %d is bound to a different conversation", i)
			}
		}
	}
	return nil
}

// bindThinking signs the first n messages of a request, or all if n is negative.
// Claude's signatures hold only while all that came before their block stays as it was.
func bindThinking(raw []byte, n int) string {
	var req struct{ Messages []json.RawMessage }
	_ = json.Unmarshal(raw, &req) // the caller has parsed it
	if n >= 0 {
		req.Messages = req.Messages[:n]
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(encode(req.Messages))))
}

func wholeMessage(r reply) object {
	content := []object{}
	if r.thought != "" && r.call != nil {
		content = append(content, object{"type": "thinking", "thinking": "", "signature": r.thought})
	}
	if r.text != "" {
		content = append(content, textBlock(r.text))
	}
	if r.call != nil {
		content = append(content, toolBlock(r, r.call.input))
	}
	return object{
		"id": r.id("msg"), "type": "message", "role": "assistant", "model": r.model,
		"content": content, "stop_reason": stopReason(r),
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
}

func streamMessage(e events, r reply) {
	start := wholeMessage(reply{serial: r.serial, model: r.model})
	start["stop_reason"] = nil
	start["usage"] = object{"input_tokens": InputTokens, "output_tokens": 0}
	e.named("message_start", object{"message": start})

	index := 0
	block := func(empty, delta object) {
		e.named("content_block_start", object{"index": index, "content_block": empty})
		e.named("content_block_delta", object{"index": index, "delta": delta})
		e.named("content_block_stop", object{"index": index})
		index++
	}
	if r.text != "" {
		block(textBlock(""), object{"type": "text_delta", "text": r.text})
	}
	if r.call != nil {
		block(toolBlock(r, "{}"), object{"type": "input_json_delta", "partial_json": r.call.input})
	}

	e.named("message_delta", object{
		"delta": object{"stop_reason": stopReason(r)},
		"usage": object{"output_tokens": OutputTokens},
	})
	e.named("message_stop", object{})
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func toolBlock(r reply, input string) object {
	return object{"type": "tool_use", "id": r.id("toolu"), "name": r.call.name, "input": json.RawMessage(input)}
}

func stopReason(r reply) string {
	if r.call != nil {
		return "tool_use"
	}
	return "end_turn"
}
