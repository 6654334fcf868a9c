package embedded

import (
	"strings"
	"testing"
)

func TestParseResult(t *testing.T) {
	t.Parallel()
	const fixed = `REPAIR_RESULT: {"status":"fixed","summary":"a"}`
	for reply, want := range map[string]RepairResult{
		"Done.\n`" + fixed + "`\n": {Fixed, "a"},
		fixed + "\n**REPAIR_RESULT:** {\n\"status\":\"partial\",\"summary\":\"b\"}":   {Partial, "b"},
		`REPAIR_RESULT: {"status":"not-fixed","summary":"I saw REPAIR_RESULT: once"}`: {NotFixed, "I saw REPAIR_RESULT: once"},
		fixed + "\nREPAIR_RESULT: {":                     {"", fixed + " REPAIR_RESULT: {"},
		`REPAIR_RESULT: {"status":"good","summary":"a"}`: {"", `REPAIR_RESULT: {"status":"good","summary":"a"}`},
		"": {},
	} {
		if got := ParseResult(reply); got != want {
			t.Errorf("%q: got %+v, want %+v", reply, got, want)
		}
	}
	if got := ParseResult(strings.Repeat("é ", 9000)); len(got.Summary) > maxSummary || got.Summary == "" {
		t.Errorf("the excerpt has %d bytes", len(got.Summary))
	}
}
