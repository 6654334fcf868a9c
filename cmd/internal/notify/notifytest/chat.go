package notifytest

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Button is one under a message.
type Button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// A Message is as the chat shows it now.
type Message struct {
	Chat, Text string
	Buttons    []Button
}

// Data is what pressing the button with that label sends, or "".
func (m Message) Data(label string) string {
	for _, b := range m.Buttons {
		if b.Text == label {
			return b.Data
		}
	}
	return ""
}

type press struct {
	user         int64
	data, answer string
	late         bool
}

// Showing returns the newest message that contains text, or an empty one.
func (f *Telegram) Showing(text string) Message {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range slices.Backward(f.messages) {
		if strings.Contains(m.Text, text) {
			return m
		}
	}
	return Message{}
}

// Press queues a press, and returns a function that gives its answer so far.
func (f *Telegram) Press(user int64, data string) (answer func() string) {
	return f.queue(press{user: user, data: data})
}

// PressedEarlier queues a press that is too old to be answered.
func (f *Telegram) PressedEarlier(user int64, data string) {
	f.queue(press{user: user, data: data, late: true})
}

func (f *Telegram) queue(p press) func() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := len(f.presses)
	f.presses = append(f.presses, p)
	close(f.pressed)
	f.pressed = make(chan struct{})
	return func() string {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.presses[i].answer
	}
}

// Replay offers every press again, as after a crash that confirmed none.
func (f *Telegram) Replay() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.confirmed = 0
}

// Polls counts the calls of getUpdates, and reports whether two ever overlapped.
func (f *Telegram) Polls() (count int, overlapped bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.polls, f.overlapped
}

// updates is called with the lock held, and lets go of it while it waits.
func (f *Telegram) updates(ctx context.Context, call Call) []any {
	f.polls++
	f.overlapped = f.overlapped || f.listening > 0
	f.confirmed = max(f.confirmed, call.Offset-1)
	if pressed := f.pressed; f.confirmed >= len(f.presses) && call.Timeout > 0 {
		f.listening++
		f.mu.Unlock()
		select {
		case <-pressed:
		case <-ctx.Done():
		case <-time.After(time.Duration(call.Timeout) * time.Second):
		}
		f.mu.Lock()
		f.listening--
	}
	updates := []any{}
	for i := f.confirmed; i < len(f.presses); i++ {
		query := map[string]any{"id": strconv.Itoa(i), "from": map[string]any{"id": f.presses[i].user}, "data": f.presses[i].data}
		updates = append(updates, map[string]any{"update_id": i + 1, "callback_query": query})
	}
	return updates
}

func badRequest(why string) Refusal {
	return Refusal{Status: http.StatusBadRequest, Description: "Bad Request: " + why}
}

func (f *Telegram) answer(call Call) Refusal {
	i, err := strconv.Atoi(call.Query)
	if err != nil || i >= len(f.presses) || f.presses[i].late {
		return badRequest("query is too old")
	}
	f.presses[i].answer = call.Text
	return Refusal{Status: http.StatusOK}
}

// show sends or edits a message.
func (f *Telegram) show(call Call) (any, Refusal) {
	m, id := Message{call.Chat, call.Text, slices.Concat(call.Markup.Rows...)}, call.Message
	switch {
	case slices.ContainsFunc(m.Buttons, func(b Button) bool { return len(b.Data) > 64 }):
		return nil, badRequest("BUTTON_DATA_INVALID")
	case call.Method == "sendMessage":
		f.messages = append(f.messages, m)
		id = len(f.messages)
	case id < 1 || id > len(f.messages) || f.messages[id-1].Chat != m.Chat:
		return nil, badRequest("message to edit not found")
	case f.messages[id-1].Text == m.Text && slices.Equal(f.messages[id-1].Buttons, m.Buttons):
		return nil, badRequest("message is not modified")
	default:
		f.messages[id-1] = m
	}
	return map[string]any{"message_id": id, "text": m.Text}, Refusal{Status: http.StatusOK}
}
