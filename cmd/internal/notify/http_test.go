package notify

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
)

// Invariant 7: an answer that was cut may end in half a token, which no redactor would know.
func TestACutAnswerIsNotQuoted(t *testing.T) {
	e := endpoint{token: rand.Text()}
	half := e.token[:12]
	body := strings.Repeat(".", maxAnswer-len(half)) + half
	if got := e.refused(&http.Response{StatusCode: http.StatusBadGateway}, []byte(body)).text; got != "HTTP 502: Bad Gateway" {
		t.Errorf("the refusal ends %q", got[max(0, len(got)-40):])
	}
}
