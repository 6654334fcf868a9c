package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxAnswer    = 32 << 20 // bytes
	maxComplaint = 64 << 10
)

var errNoMessage = errors.New("its answer holds no message: check the provider's baseUrl and api")

// post sends one JSON request to the route. Each API takes one such call and no stream, so none
// needs a client library. It follows no redirect, which could take the key to another host.
func (e endpoint) post(ctx context.Context, path string, request, answer any) *providerError {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL+path, bytes.NewReader(encode(request)))
	if err != nil {
		return &providerError{err: err}
	}
	e.setHeaders(req.Header)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return &providerError{err: err}
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		head := &keeper.Head{Max: maxComplaint}                         // it drops a line that is cut, which may hold half a secret
		_, _ = io.Copy(head, io.LimitReader(resp.Body, maxComplaint+1)) // the status alone says much
		said, _ := head.Kept()
		err = fmt.Errorf("%s: %s", resp.Status, bytes.TrimSpace(said))
		return &providerError{resp.StatusCode, err, osutil.RetryAfter(resp.Header)}
	}
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return &providerError{status: http.StatusBadGateway, err: cmp.Or(ctx.Err(), err)}
	}
	if json.Unmarshal(text, answer) != nil {
		return &providerError{err: errNoMessage}
	}
	return nil
}

func (e endpoint) setHeaders(h http.Header) {
	h.Set("Content-Type", "application/json")
	if e.API == apiMessages {
		h.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case e.Key == "":
	case e.API == apiMessages && !e.Bearer:
		h.Set("X-Api-Key", e.Key)
	case e.API == apiGemini && !e.Bearer:
		h.Set("X-Goog-Api-Key", e.Key)
	default:
		h.Set("Authorization", "Bearer "+e.Key)
	}
	for name, value := range e.Headers {
		h.Set(name, value)
	}
}

// encode is for values made of strings and JSON, which cannot fail.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
