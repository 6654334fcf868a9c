package notify

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// scratch takes the notify section, and the names and contents of further files.
func scratch(t *testing.T, section string, files ...string) (*home.Home, *openclaw.Installation) {
	dir := t.TempDir()
	for pair := range slices.Chunk(append(files, "config.json5", "{notify: {"+section+"}}"), 2) {
		must(0, os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600))
	}
	env := osutil.Env{"HOME=" + dir, home.Variable + "=" + dir}
	h := must(home.Open(env))
	return h, must(openclaw.Select(openclaw.Selector{StateDir: dir, Secrets: h.Secrets}, env))
}

func deliver(t *testing.T, h *home.Home, in *openclaw.Installation, texts ...string) []Message {
	for _, text := range texts {
		must(0, Open(h).Post(in, Event{ID: EventID(in, text), Text: text}))
	}
	must(0, NewCourier(h, in, func(string) {}).Deliver(t.Context()))
	return must(Open(h).Undelivered(in.StateDir))
}

func TestRequests(t *testing.T) {
	t.Parallel()
	text := "😀 @all <!here> ``` " + strings.Repeat("é & ", 3000)
	for _, tc := range []struct {
		section string
		limit   int
		want    []string
	}{
		{`telegram: {chat: -100, token: "1:t", baseUrl: %q}`, 4096, []string{"/bot1:t/sendMessage ", `"-100"`, `"code","offset":3,"length":4`}},
		{`slack: {channel: "C1", token: "t", baseUrl: %q}`, 4000, []string{"/chat.postMessage Bearer t", `"mrkdwn":false`, "&lt;!here&gt;"}},
		{`slack: {webhook: "%s/hook"}`, 4000, []string{"/hook  ", "&lt;!here&gt;"}},
		{`discord: {channel: "7", token: "t", baseUrl: %q}`, 2000, []string{"/channels/7/messages Bot t", `"parse":[]`, "'''"}},
		{`discord: {webhook: "%s/hook?thread_id=1"}`, 2000, []string{"/hook?thread_id=1&wait=true  ", `"parse":[]`}},
		{`webhook: {url: %q, token: "t"}`, maxText, []string{"Bearer t", `"version":1`}},
	} {
		got := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := must(io.ReadAll(r.Body))
			var m struct{ Text, Content string }
			if must(0, json.Unmarshal(body, &m)); len(m.Text+m.Content) > tc.limit {
				t.Errorf("%s: %d bytes", tc.section, len(m.Text+m.Content))
			}
			got <- fmt.Sprintf("%s %s %s %s", r.URL, r.Header.Get("Authorization"), body, m.Text)
			fmt.Fprint(w, `{"ok":true}`)
		}))
		t.Cleanup(server.Close)
		h, in := scratch(t, fmt.Sprintf(tc.section, server.URL))
		if left := deliver(t, h, in, text); len(left) > 0 {
			t.Fatalf("%s: %s", tc.section, left[0].Reason)
		}
		request := <-got
		for _, want := range tc.want {
			if !strings.Contains(request, want) {
				t.Errorf("%s: no %s in %.200s", tc.section, want, request)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	token := strings.ToLower(rand.Text())
	for _, tc := range []struct {
		status      int
		body, after string
		want        State
	}{
		{200, `{"ok":false,"error":"channel_not_found"}`, "", GivenUp},
		{200, `{"ok":false,"error":"internal_error"}`, "", Waiting},
		{200, `<html>`, "", Waiting},
		{307, "", "", GivenUp},
		{401, "who is " + token, "", GivenUp},
		{429, "", "60", Waiting},
		{503, "", "Fri, 01 Jan 2100 00:00:00 GMT", Waiting},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				t.Error("followed a redirect")
			}
			w.Header().Set("Location", "/moved")
			w.Header().Set("Retry-After", tc.after)
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.body)
		}))
		t.Cleanup(server.Close)
		h, in := scratch(t, fmt.Sprintf(`slack: {channel: "C1", token: {file: "t"}, baseUrl: %q}`, server.URL), "t", "\ufeff"+token+"\r\n")
		m := deliver(t, h, in, "see "+token)[0]
		if m.State != tc.want || m.early(time.Now()) != (tc.after != "") || m.Reason == "" || strings.Contains(m.Reason+m.Event.Text, token) {
			t.Errorf("%+v gave %+v", tc, m)
		}
	}
}

func TestMessagesFollowAGroupThatBecameASupergroup(t *testing.T) {
	t.Parallel()
	const supergroup = "-1004503599627370"
	bot := notifytest.NewTelegram(t)
	bot.Migrate("-100", supergroup)
	h, in := scratch(t, fmt.Sprintf(`telegram: {chat: -100, token: %q, baseUrl: %q}`, bot.Token, bot.URL))
	send := must(access{h, in}.telegram())
	receipt := must(send(t.Context(), Message{Event: Event{Text: "down"}}))
	must(send(t.Context(), Message{Event: Event{Text: "up"}, State: Sent, Receipt: receipt}))
	if shown := bot.Showing("up"); shown.Chat != supergroup {
		t.Errorf("the edited message is %+v", shown)
	}
}

func TestAWebPageIsNoDelivery(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\n<!DOCTYPE html>") }))
	defer server.Close()
	h, in := scratch(t, fmt.Sprintf(`slack: {webhook: %q}, discord: {webhook: %[1]q}`, server.URL))
	if left := deliver(t, h, in, "text"); len(left) != 2 {
		t.Errorf("undelivered: %+v, want both", left)
	}
}

func TestOrderIsKeptAndNotifiersAreIndependent(t *testing.T) {
	t.Parallel()
	bot := notifytest.NewTelegram(t)
	h, in := scratch(t, fmt.Sprintf(`telegram: {chat: 1, token: {env: "T"}, baseUrl: %q}, webhook: {url: {env: "UNSET"}}`, bot.URL), ".env", "T="+bot.Token)
	bot.Refuse(notifytest.Refusal{Status: 502})
	deliver(t, h, in, "one", "two", "three")
	bot.Refuse(notifytest.Refusal{Status: 200}, notifytest.Refusal{Status: 200}, notifytest.Refusal{Status: 429, RetryAfter: 60})
	deliver(t, h, in, "one")
	if left := deliver(t, h, in); len(left) != 4 || len(bot.Calls()) != 4 || !slices.Equal(bot.Texts(), []string{"one", "two"}) {
		t.Errorf("sent %q in %d calls, and left %d", bot.Texts(), len(bot.Calls()), len(left))
	}
	if probes := Check(t.Context(), h, in, true); probes[0].Problem != "" || !strings.Contains(probes[1].Problem, "UNSET") || len(bot.Texts()) != 3 {
		t.Errorf("probes: %+v", probes)
	}
}

func TestBorrow(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		`{channels: {telegram: {botToken: "${T}", enabled: 7}}}`:                         "2:env",
		`{channels: {telegram: {botToken: {source: "env", id: "T"}}}}`:                   "2:env",
		`{channels: {telegram: {botToken: "1:a", tokenFile: "~/t"}}}`:                    "3:file",
		`{channels: {telegram: {accounts: {work: {botToken: "1:a"}}}}}`:                  "1:a",
		`{channels: {telegram: {accounts: {a: {botToken: "1:a"}, b: {botToken: "b"}}}}}`: "",
		`{gateway: {token: "g"} channels: {telegram: {"botToken": "1:a"`:                 "1:a",
		`{gateway: {token: "g"} channels: {telegram: {`:                                  "",
	} {
		_, in := scratch(t, "", "openclaw.json", config, ".env", "T=2:env", "t", "3:file\n")
		if got, _, err := borrow(in, Telegram, ""); got != want || (err != nil) != (want == "") {
			t.Errorf("%s lends %q (%v), want %q", config, got, err, want)
		}
	}
}

func TestMessageOfARemovedNotifierIsGivenUpAfterAWeek(t *testing.T) {
	t.Parallel()
	h, in := scratch(t, `webhook: {url: {env: "UNSET"}}`)
	deliver(t, h, in, "hello")
	h.Config.Notify = config.Notify{}
	for _, tc := range []struct {
		age  time.Duration
		want State
	}{{maxAge - time.Hour, Waiting}, {maxAge + time.Hour, GivenUp}} {
		courier := NewCourier(h, in, func(string) {})
		courier.now = func() time.Time { return time.Now().Add(tc.age) }
		must(0, courier.Deliver(t.Context()))
		if got := must(Open(h).Undelivered(in.StateDir))[0]; got.State != tc.want {
			t.Errorf("after %s it is %s, want %s", tc.age, got.State, tc.want)
		}
	}
}
