package wire

import (
	"encoding/json"
	"errors"
	"strings"
)

// Parse fills v from JSON. A field of an unexpected type is left empty, since
// the streams reuse names across events and change between releases.
func Parse(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// ContentText reads content that is either a string or a list of blocks.
func ContentText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	Parse(content, &blocks)
	var b strings.Builder
	for _, block := range blocks {
		b.WriteString(block.Text)
	}
	return b.String()
}
