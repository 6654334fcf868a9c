package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// A Bot is a client of Telegram's API.
type Bot struct{ api endpoint }

// telegramConfig borrows when there is none, which only a message that names its own chat gets to use.
func (a access) telegramConfig() config.Telegram {
	return *cmp.Or(a.home.Config.Notify.Telegram, &config.Telegram{})
}

func (a access) telegramBot() (Bot, error) {
	api, err := a.bot(Telegram, a.telegramConfig().Bot, "", "https://api.telegram.org")
	return Bot{api}, err
}

// call decodes the method's result into result, unless that is nil.
func (b Bot) call(ctx context.Context, method string, request, result any) error {
	api := b.api
	api.url = api.url.JoinPath("bot"+api.token, method)
	body, err := api.post(ctx, request)
	if err != nil {
		return err
	}
	answer := struct {
		OK     bool `json:"ok"`
		Result any  `json:"result"`
	}{Result: result}
	if json.Unmarshal(body, &answer) != nil || !answer.OK {
		return errNotTheService
	}
	return nil
}

// A telegramMessage is the request of sendMessage, or with an ID that of editMessageText.
type telegramMessage struct {
	Chat     config.ChatID `json:"chat_id"`
	Topic    int64         `json:"message_thread_id,omitempty"`
	ID       json.Number   `json:"message_id,omitempty"`
	Text     string        `json:"text"`
	Entities []entity      `json:"entities,omitempty"`
	Silent   bool          `json:"disable_notification,omitempty"`
	Preview  struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
	// An edit without a keyboard removes the one there was.
	Keyboard struct {
		Rows [][]button `json:"inline_keyboard"`
	} `json:"reply_markup,omitzero"`
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

func (a access) telegram() (sender, error) {
	bot, err := a.telegramBot()
	return func(ctx context.Context, m Message) (string, error) {
		if m.State == Sent {
			return m.Receipt, bot.edit(ctx, a.compose(bot, m), m.Receipt)
		}
		return bot.send(ctx, a.compose(bot, m))
	}, err
}

// send returns the message's id. Telegram refuses a group that has become a supergroup, and names that.
// The message then goes there, and its receipt is "id@chat".
func (b Bot) send(ctx context.Context, request telegramMessage) (receipt string, err error) {
	var sent struct {
		ID json.Number `json:"message_id"`
	}
	err = b.call(ctx, "sendMessage", request, &sent)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.movedTo != 0 {
		request.Chat = config.ChatID(strconv.FormatInt(refused.movedTo, 10))
		err = b.call(ctx, "sendMessage", request, &sent)
		return sent.ID.String() + "@" + string(request.Chat), err
	}
	return sent.ID.String(), err
}

func (b Bot) edit(ctx context.Context, request telegramMessage, receipt string) error {
	id, chat, _ := strings.Cut(receipt, "@")
	request.ID, request.Chat = json.Number(id), cmp.Or(config.ChatID(chat), request.Chat)
	request.Topic, request.Silent = 0, false
	err := b.call(ctx, "editMessageText", request, nil)
	if refused, ok := errors.AsType[*refusal](err); ok && strings.Contains(refused.text, "message is not modified") {
		return nil
	}
	return err
}

// compose ends a message with its buttons, the commands that stand in for them, or the note that replaced them.
func (a access) compose(bot Bot, m Message) (t telegramMessage) {
	c, extras := a.telegramConfig(), m.Event.Telegram
	t.Chat, t.Topic, t.Silent, t.Preview.Disabled = c.Chat, c.Topic, extras.Silent, true
	if extras.Chat != "" {
		t.Chat, t.Topic = extras.Chat, extras.Topic
	}
	var commands []string
	if offer := extras.Offer; offer != nil && !m.Final {
		var row []button
		for _, action := range offer.Actions {
			row = append(row, button{labels[action], m.callback(action)})
			commands = append(commands, offer.Command+" "+string(action)+" "+m.Event.Subject)
		}
		if c.Answerable(t.Chat) && a.owns(bot) {
			t.Keyboard.Rows, commands = [][]button{row}, nil
		}
	}
	tail := m.Note + strings.Join(commands, "\n")
	if tail != "" {
		tail = "\n\n" + tail
	}
	t.Text = redact.Clip(m.Event.Text, telegramLimit-len(tail))
	t.Entities = codeSpans(t.Text, maxEntities-len(commands))
	// A tap would send a command without its arguments. As code, it is copied whole.
	at := units(t.Text) + len("\n\n")
	for _, command := range commands {
		t.Entities = append(t.Entities, entity{"code", at, units(command)})
		at += units(command) + len("\n")
	}
	t.Text += tail
	return t
}

// An entity marks a span of a Telegram message, in UTF-16 units.
type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

const maxEntities = 100 // Telegram ignores the rest

var mentionOrCommand = lazyregexp.MustCompile(`\B@\w+|\B/\w+`)

func units(s string) int { return len(utf16.Encode([]rune(s))) }

// codeSpans marks each @name and /command as code. Telegram finds them even in plain text, but not in code.
func codeSpans(text string, limit int) (spans []entity) {
	found := mentionOrCommand.FindAllStringIndex(text, -1)
	if len(found) > limit {
		return []entity{{"pre", 0, units(text)}}
	}
	for _, at := range found {
		before, after := text[:at[0]], text[at[1]:]
		inPath := strings.HasPrefix(after, "/") || strings.HasSuffix(before, "/") || strings.HasSuffix(before, "~")
		if text[at[0]] == '/' && inPath {
			continue
		}
		spans = append(spans, entity{"code", units(before), at[1] - at[0]})
	}
	return spans
}
