// Package notifytest is a fake Telegram Bot API on a loopback port.
package notifytest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// A Call is one request that bore the right token.
type Call struct {
	Method    string          `json:"-"`
	Body      json.RawMessage `json:"-"`
	Status    int             `json:"-"` // of the answer; 0 if the connection was dropped
	Chat      string          `json:"chat_id"`
	Text      string          `json:"text"`
	ParseMode string          `json:"parse_mode"`
	Message   int             `json:"message_id"`
	Query     string          `json:"callback_query_id"`
	Offset    int             `json:"offset"`
	Timeout   int             `json:"timeout"`
	Markup    struct {
		Rows [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup"`
}

// A Refusal is an error that the API answers with.
type Refusal struct {
	Status      int
	Description string
	RetryAfter  int
	movedTo     json.Number
}

// Telegram serves one bot's messages and presses, and records every call but its polls. It is safe for concurrent use.
type Telegram struct {
	URL, Token string

	mu         sync.Mutex
	offline    bool
	moved      map[string]json.Number
	refusals   []Refusal
	calls      []Call
	messages   []Message
	presses    []press
	confirmed  int // how many presses
	polls      int
	listening  int
	overlapped bool
	pressed    chan struct{} // closed by the next press
}

// NewTelegram serves a bot with a made-up token until the test ends.
func NewTelegram(t testing.TB) *Telegram {
	f := &Telegram{Token: "123456789:" + (rand.Text() + rand.Text())[:35], pressed: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(f.serve))
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// SetOffline makes it drop every connection unanswered, or stop doing so.
func (f *Telegram) SetOffline(offline bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.offline = offline
}

// Migrate turns a group into a supergroup, which has another id.
func (f *Telegram) Migrate(group, supergroup string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.moved = map[string]json.Number{group: json.Number(supergroup)}
}

// Refuse scripts the answers to the next calls.
func (f *Telegram) Refuse(refusals ...Refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusals = append(f.refusals, refusals...)
}

// Calls lists every call, oldest first.
func (f *Telegram) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// Texts lists the messages that were accepted, oldest first.
func (f *Telegram) Texts() (texts []string) {
	for _, c := range f.Calls() {
		if c.Method == "sendMessage" && c.Status == http.StatusOK {
			texts = append(texts, c.Text)
		}
	}
	return texts
}

func (f *Telegram) serve(w http.ResponseWriter, r *http.Request) {
	var call Call
	var authorized bool
	call.Method, authorized = strings.CutPrefix(r.URL.Path, "/bot"+f.Token+"/")
	malformed := json.NewDecoder(r.Body).Decode(&call.Body) != nil || json.Unmarshal(call.Body, &call) != nil

	f.mu.Lock()
	defer f.mu.Unlock()
	if call.Method == "getUpdates" && !f.offline {
		_ = json.NewEncoder(w).Encode(map[string]any{"ok": true, "result": f.updates(r.Context(), call)})
		return
	}
	answer := Refusal{Status: http.StatusOK}
	var result any
	switch {
	case f.offline:
		answer.Status = 0
	case !authorized:
		answer = Refusal{Status: http.StatusUnauthorized, Description: "Unauthorized"}
	case len(f.refusals) > 0:
		answer, f.refusals = f.refusals[0], f.refusals[1:]
	case call.Method == "answerCallbackQuery":
		result, answer = true, f.answer(call)
	case call.Method != "sendMessage" && call.Method != "editMessageText":
		answer = Refusal{Status: http.StatusNotFound, Description: "Not Found"}
	case malformed || call.Chat == "" || call.Text == "":
		answer = badRequest("chat_id or text is empty")
	case f.moved[call.Chat] != "":
		answer = badRequest("group chat was upgraded to a supergroup chat")
		answer.movedTo = f.moved[call.Chat]
	case utf8.RuneCountInString(call.Text) > 4096:
		answer = badRequest("message is too long")
	default:
		result, answer = f.show(call)
	}
	call.Status = answer.Status
	if authorized {
		f.calls = append(f.calls, call)
	}
	if answer.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	body := map[string]any{"ok": true, "result": result}
	if answer.Status != http.StatusOK {
		body = map[string]any{"ok": false, "error_code": answer.Status, "description": answer.Description}
	}
	if answer.RetryAfter > 0 {
		body["parameters"] = map[string]int{"retry_after": answer.RetryAfter}
	} else if answer.movedTo != "" {
		body["parameters"] = map[string]json.Number{"migrate_to_chat_id": answer.movedTo}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Status)
	_ = json.NewEncoder(w).Encode(body) // the caller may be gone
}
