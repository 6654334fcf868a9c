package agent

import (
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/redact"
)

// LastLines redacts all that was kept, so that a secret of many lines is seen
// whole, and then returns the last lines that fit in maxEvidence.
func LastLines(t *keeper.Tail, r *redact.Redactor) string {
	text := strings.TrimSpace(r.Text(redact.Plain(t.String())))
	if len(text) > maxEvidence {
		text = strings.ToValidUTF8(text[len(text)-maxEvidence:], "")
		if _, whole, ok := strings.Cut(text, "\n"); ok {
			return whole
		}
	}
	return text
}
