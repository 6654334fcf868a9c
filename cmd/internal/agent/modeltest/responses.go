package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// OpenAI Responses.

// checkResponses leaves alone the real agents, which stream.
func checkResponses(raw []byte) error {
	var req struct {
		Model   string
		Stream  bool
		Include []string
		Input   []struct {
			Type, ID  string
			CallID    string `json:"call_id"`
			Encrypted string `json:"encrypted_content"`
		}
	}
	_ = json.Unmarshal(raw, &req) // the input may be a string
	if req.Stream {
		return nil
	}
	if strings.HasPrefix(req.Model, "gpt-4") && len(req.Include) > 0 {
		return errors.New("this model has no encrypted content")
	}
	var seen []string
	for _, item := range req.Input {
		switch serial, isOurs := strings.CutPrefix(item.ID, "fc_"); {
		case item.Type == "function_call_output" && !slices.Contains(seen, item.CallID):
			return fmt.Errorf("no call has the id %q", item.CallID)
		case isOurs && len(req.Include) > 0 && !slices.Contains(seen, "sealed_"+serial):
			return fmt.Errorf("%s came without its reasoning item", item.ID)
		}
		seen = append(seen, item.CallID+item.Encrypted)
	}
	return nil
}

func wholeResponse(r reply) object {
	output := []object{}
	if r.reasons && r.call != nil {
		output = append(output, object{"type": "reasoning", "id": r.id("rs"), "summary": []object{}, "encrypted_content": r.id("sealed")})
	}
	if r.text != "" {
		output = append(output, messageItem(r, outputText(r.text)))
	}
	if r.call != nil {
		output = append(output, callItem(r, r.call.input))
	}
	return object{
		"id": r.id("resp"), "object": "response", "status": "completed", "model": r.model, "output": output,
		"usage": object{
			"input_tokens": InputTokens, "output_tokens": OutputTokens,
			"total_tokens": InputTokens + OutputTokens,
		},
	}
}

func streamResponse(e events, r reply) {
	e.named("response.created", object{"response": object{
		"id": r.id("resp"), "object": "response", "status": "in_progress", "model": r.model, "output": []object{},
	}})

	index := 0
	if r.text != "" {
		id := r.id("msg")
		e.named("response.output_item.added", object{"output_index": index, "item": messageItem(r)})
		e.named("response.content_part.added", object{"output_index": index, "item_id": id, "content_index": 0, "part": outputText("")})
		e.named("response.output_text.delta", object{"output_index": index, "item_id": id, "content_index": 0, "delta": r.text})
		e.named("response.output_item.done", object{"output_index": index, "item": messageItem(r, outputText(r.text))})
		index++
	}
	if r.call != nil {
		delta := "response.function_call_arguments.delta"
		if r.call.freeText {
			delta = "response.custom_tool_call_input.delta"
		}
		e.named("response.output_item.added", object{"output_index": index, "item": callItem(r, "")})
		e.named(delta, object{"output_index": index, "item_id": r.id("fc"), "delta": r.call.input})
		e.named("response.output_item.done", object{"output_index": index, "item": callItem(r, r.call.input)})
	}

	e.named("response.completed", object{"response": wholeResponse(r)})
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func messageItem(r reply, parts ...object) object {
	return object{"type": "message", "id": r.id("msg"), "role": "assistant", "content": append([]object{}, parts...)}
}

func callItem(r reply, input string) object {
	item := object{"id": r.id("fc"), "call_id": r.id("call"), "name": r.call.name}
	if r.call.freeText {
		item["type"], item["input"] = "custom_tool_call", input
	} else {
		item["type"], item["arguments"] = "function_call", input
	}
	return item
}
