package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

const maxAnswer = 256 << 10

// client follows no redirect, which would hand the credentials or the text to someone else.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// An endpoint takes JSON by POST.
type endpoint struct {
	url    *url.URL
	scheme string // of the Authorization header; "" for none
	token  string // kept out of errors, wherever it travels
}

// parseURL does not quote address, which may be a secret.
func parseURL(key, address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, fmt.Errorf("%s is not an http or https URL", key)
	}
	return u, nil
}

// post returns the body of a 2xx answer. Any other answer is a *refusal.
func (e endpoint) post(ctx context.Context, payload any) ([]byte, error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(data))
	if err != nil {
		return nil, e.fault(err)
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	// Discord requires this form, and the others take any.
	req.Header.Set("User-Agent", "DiscordBot (https://github.com/clawtriage/clawtriage, 1) clawtriage")
	if e.scheme != "" {
		req.Header.Set("Authorization", e.scheme+" "+e.token)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, e.fault(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)) // the status has decided
	if resp.StatusCode/100 == 2 {
		return body, nil
	}
	return nil, e.refused(resp, body)
}

// fault drops the URL from err.
func (e endpoint) fault(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(e.hide(err.Error()))
}

// hide covers a borrowed token that the installation's redactor may not know.
func (e endpoint) hide(text string) string {
	return redact.New(redact.Options{Secrets: []string{e.token}}).Text(redact.Plain(text))
}

func (e endpoint) refused(resp *http.Response, body []byte) *refusal {
	var answer struct {
		Description string  `json:"description"` // Telegram
		Message     string  `json:"message"`     // Discord
		RetryAfter  float64 `json:"retry_after"` // Discord
		Parameters  struct {
			RetryAfter float64 `json:"retry_after"` // Telegram
			MovedTo    int64   `json:"migrate_to_chat_id"`
		} `json:"parameters"`
	}
	if len(body) == maxAnswer {
		body = nil // it was cut, perhaps in the middle of a secret
	}
	_ = json.Unmarshal(body, &answer) // any other body is quoted as it is
	status := resp.StatusCode
	wait := max(osutil.RetryAfter(resp.Header).Seconds(), answer.RetryAfter, answer.Parameters.RetryAfter)
	detail := cmp.Or(answer.Description, answer.Message, strings.TrimSpace(string(body)), http.StatusText(status))
	if status/100 == 3 {
		detail = "a redirect, which is not followed; configure the final URL"
	}
	temporary := []int{http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests}
	return &refusal{
		text:      e.hide(fmt.Sprintf("HTTP %d: %s", status, detail)),
		permanent: status < 500 && !slices.Contains(temporary, status),
		wait:      time.Duration(min(wait, maxWait.Seconds()) * float64(time.Second)),
		movedTo:   answer.Parameters.MovedTo,
	}
}

// errNotTheService is a 2xx that the service would not give, as from a captive portal.
var errNotTheService = errors.New("the answer did not come from the service's API")

// rejectWebPage refuses the web page that a link to a channel gives, when it is pasted for its webhook.
func rejectWebPage(body []byte) error {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		return errNotTheService
	}
	return nil
}
