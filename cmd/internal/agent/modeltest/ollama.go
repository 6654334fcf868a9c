package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// Ollama's own API.

// checkOllama refuses a prompt that the real one would cut in silence.
func checkOllama(raw []byte) error {
	const defaultContext, bytesPerToken = 4096, 4
	var req struct {
		Stream   *bool
		Messages []struct {
			Calls []struct {
				Function struct{ Arguments map[string]json.RawMessage }
			} `json:"tool_calls"`
		}
		Options struct {
			Context int `json:"num_ctx"`
		}
	}
	switch err := json.Unmarshal(raw, &req); {
	case err != nil:
		return err
	case req.Stream == nil || *req.Stream:
		return errors.New("it would stream, which this server cannot")
	case len(raw)/bytesPerToken > cmp.Or(req.Options.Context, defaultContext):
		return fmt.Errorf("%d bytes do not fit a context of %d", len(raw), req.Options.Context)
	}
	return nil
}

func wholeOllama(r reply) object {
	message := object{"role": "assistant", "content": r.text}
	if r.call != nil {
		message["tool_calls"] = []object{{"function": object{"name": r.call.name, "arguments": json.RawMessage(r.call.input)}}}
	}
	return object{
		"model": r.model, "message": message, "done": true, "done_reason": "stop",
		"prompt_eval_count": InputTokens, "eval_count": OutputTokens,
	}
}
