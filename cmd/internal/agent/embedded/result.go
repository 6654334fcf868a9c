package embedded

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/redact"
)

// Status is the agent's own account of a repair. Checks alone decide.
type Status string

// The statuses that an agent may claim.
const (
	Fixed    Status = "fixed"
	Partial  Status = "partial"
	NotFixed Status = "not-fixed"
)

const (
	resultLabel = "REPAIR_RESULT:"
	maxSummary  = 600 // bytes
)

// RepairResult is how the agent says that a repair went.
type RepairResult struct {
	Status  Status `json:"status,omitempty"` // "" if the reply has no well-formed result
	Summary string `json:"summary"`          // one line
}

// ParseResult reads the last result in a reply that is already redacted. If
// that is missing or malformed, the summary is an excerpt of the reply.
func ParseResult(reply string) RepairResult {
	var r RepairResult
	// A summary may itself hold the label, so earlier ones on the same line are tried too.
	for end := len(reply); ; {
		at := strings.LastIndex(reply[:end], resultLabel)
		if at < 0 || end < len(reply) && strings.Contains(reply[at:end], "\n") {
			break
		}
		rest := strings.TrimLeft(reply[at+len(resultLabel):], "*` \t\r\n")
		r = RepairResult{}
		err := json.NewDecoder(strings.NewReader(rest)).Decode(&r)
		r.Summary = excerpt(r.Summary)
		if err == nil && r.Summary != "" && slices.Contains([]Status{Fixed, Partial, NotFixed}, r.Status) {
			return r
		}
		end = at
	}
	return RepairResult{Summary: excerpt(reply)}
}

func excerpt(text string) string {
	return redact.Clip(strings.Join(strings.Fields(redact.Plain(text)), " "), maxSummary)
}
