package modeltest

// OpenAI chat completions.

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
		message["tool_calls"] = []object{{
			"index": 0, "id": r.id("call"), "type": "function",
			"function": object{"name": r.call.name, "arguments": r.call.input},
		}}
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
