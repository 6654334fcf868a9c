package embedded

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAnAnswerThatIsNotJSONPointsAtTheConfig(t *testing.T) {
	t.Parallel()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") }))
	defer page.Close()
	var e endpoint
	e.API, e.URL, e.Model, e.Timeout = apiChat, page.URL, "m", time.Minute
	if _, err := e.call(t.Context(), "", []message{{Role: roleUser, Text: "hello"}}); err == nil || !errors.Is(err.err, errNoMessage) {
		t.Errorf("got %v, want %v", err, errNoMessage)
	}
}
