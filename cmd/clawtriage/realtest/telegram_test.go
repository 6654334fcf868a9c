//go:build real

package realtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A telegram is a loopback stand-in for the Telegram Bot API.
type telegram struct {
	url, token string
	calls      atomic.Int64

	mu      sync.Mutex // guards the rest
	updates []json.RawMessage
	sent    []botMessage
	changed chan struct{} // closed and replaced at each change
}

// A botMessage is one call of sendMessage or editMessageText.
type botMessage struct {
	Method   string
	Chat, ID int64
	Text     string
	Markup   json.RawMessage
}

// startTelegram serves until the test ends. Start it before the Gateway, so that it stops after it.
func startTelegram(t *testing.T) *telegram {
	tg := &telegram{token: "123456:" + madeUpSecret(), changed: make(chan struct{})}
	server := httptest.NewServer(tg)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	tg.url = server.URL
	return tg
}

// config is the members of OpenClaw's config that give each user a direct chat with the bot.
func (tg *telegram) config(owner int64, others ...int64) []string {
	allowed := []string{fmt.Sprintf(`"%d"`, owner)}
	for _, id := range others {
		allowed = append(allowed, fmt.Sprintf(`"%d"`, id))
	}
	return []string{
		`session: {dmScope: "per-channel-peer"}`,
		fmt.Sprintf(`commands: {ownerAllowFrom: ["telegram:%d"]}`, owner),
		fmt.Sprintf(`channels: {telegram: {enabled: true, botToken: %q, apiRoot: %q, dmPolicy: "allowlist", allowFrom: [%s]}}`,
			tg.token, tg.url, strings.Join(allowed, ", ")),
	}
}

// say queues a user's message in their direct chat.
func (tg *telegram) say(user int64, text string) {
	tg.change(func() {
		quoted, _ := json.Marshal(text)
		tg.updates = append(tg.updates, fmt.Appendf(nil, `{"update_id": %[1]d, "message": {"message_id": %[1]d, "date": %[2]d, "text": %[3]s,
			"chat": {"id": %[4]d, "type": "private"}, "from": {"id": %[4]d, "is_bot": false, "first_name": "User"}}}`,
			len(tg.updates)+1, time.Now().Unix(), quoted, user))
	})
}

// showing counts the messages in a chat whose text, after any edits, contains text.
func (tg *telegram) showing(chat int64, text string) int {
	shown := map[int64]bool{}
	for _, m := range tg.messages() {
		if delete(shown, m.ID); m.Chat == chat && strings.Contains(m.Text, text) {
			shown[m.ID] = true
		}
	}
	return len(shown)
}

// messages is all that the bot sent or edited, oldest first.
func (tg *telegram) messages() []botMessage {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	return slices.Clone(tg.sent)
}

// await waits until a chat shows text.
func (tg *telegram) await(t *testing.T, chat int64, text string) {
	t.Helper()
	for limit := time.After(gatewayStartLimit); ; {
		_, changed := tg.queued(0)
		if tg.showing(chat, text) > 0 {
			return
		}
		select {
		case <-changed:
		case <-limit:
			t.Fatalf("chat %d never showed %q; the bot sent %+v", chat, text, tg.messages())
		}
	}
}

func (tg *telegram) change(fn func()) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	fn()
	close(tg.changed)
	tg.changed = make(chan struct{})
}

// queued returns the updates whose id is offset or more.
func (tg *telegram) queued(offset int) ([]json.RawMessage, <-chan struct{}) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	return append([]json.RawMessage{}, tg.updates[min(max(offset-1, 0), len(tg.updates)):]...), tg.changed
}

func (tg *telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tg.calls.Add(1)
	dir, method := path.Split(r.URL.Path)
	if dir != "/bot"+tg.token+"/" {
		http.Error(w, `{"ok": false, "error_code": 401, "description": "Unauthorized"}`, http.StatusUnauthorized)
		return
	}
	var call struct {
		Chat    json.Number     `json:"chat_id"`
		Message int64           `json:"message_id"`
		Markup  json.RawMessage `json:"reply_markup"`
		Text    string
		Offset  int
		Timeout int
	}
	_ = json.NewDecoder(r.Body).Decode(&call) // some methods have no body

	result := json.RawMessage("true")
	switch method {
	case "getMe":
		result = []byte(`{"id": 123456, "is_bot": true, "first_name": "Bot", "username": "made_up_bot"}`)
	case "getWebhookInfo":
		result = []byte(`{"url": "", "pending_update_count": 0}`)
	case "getUpdates":
		updates, changed := tg.queued(call.Offset)
		if len(updates) == 0 {
			select {
			case <-changed:
			case <-r.Context().Done():
			case <-time.After(time.Duration(call.Timeout) * time.Second):
			}
			updates, _ = tg.queued(call.Offset)
		}
		result, _ = json.Marshal(updates)
	case "sendMessage", "editMessageText":
		chat, _ := strconv.ParseInt(call.Chat.String(), 10, 64)
		tg.change(func() {
			const firstID = 1000 // clear of the users' messages
			m := botMessage{method, chat, cmp.Or(call.Message, int64(firstID+len(tg.sent))), call.Text, call.Markup}
			tg.sent = append(tg.sent, m)
			result = fmt.Appendf(nil, `{"message_id": %d, "date": %d, "chat": {"id": %d, "type": "private"}}`, m.ID, time.Now().Unix(), chat)
		})
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"ok": true, "result": %s}`, result)
}
