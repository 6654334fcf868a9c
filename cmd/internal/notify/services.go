package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/redact"
)

// The services count characters, and a text never has more of those than bytes.
const (
	telegramLimit = 4096
	slackLimit    = 4000
	discordLimit  = 2000
)

// fit encodes as much of text as stays within limit bytes.
func fit(text string, limit int, encode func(string) string) string {
	for room := limit; ; room = room * 9 / 10 {
		if encoded := encode(redact.Clip(text, room)); len(encoded) <= limit {
			return encoded
		}
	}
}

// bot returns the endpoint of a bot's API, short of the method's path.
func (a access) bot(name Name, b home.Bot, scheme, defaultURL string) (e endpoint, err error) {
	var lenderURL string
	if b.Token.Given() {
		e.token, err = a.home.Reveal(b.Token, a.in)
	} else {
		e.token, lenderURL, err = borrow(a.in, name, b.Account)
	}
	if err == nil {
		e.scheme = scheme
		e.url, err = parseURL("baseUrl", cmp.Or(b.BaseURL, lenderURL, defaultURL))
	}
	return e, err
}

// hook returns the endpoint whose URL is a secret.
func (a access) hook(key string, s home.Secret) (e endpoint, err error) {
	address, err := a.home.Reveal(s, a.in)
	if err == nil {
		e.url, err = parseURL(key, address)
	}
	return e, err
}

func (a access) channel(name Name, c *home.Channel, scheme, defaultURL string, path ...string) (endpoint, error) {
	if c.Webhook.Given() {
		return a.hook("the webhook", c.Webhook)
	}
	e, err := a.bot(name, c.Bot, scheme, defaultURL)
	if err == nil {
		e.url = e.url.JoinPath(path...)
	}
	return e, err
}

func (a access) telegram() (sender, error) {
	c := a.home.Config.Notify.Telegram
	api, err := a.bot(Telegram, c.Bot, "", "https://api.telegram.org")
	if err != nil {
		return nil, err
	}
	api.url = api.url.JoinPath("bot"+api.token, "sendMessage")
	type preview struct {
		Disabled bool `json:"is_disabled"`
	}
	return func(ctx context.Context, e Event) (string, error) {
		text := redact.Clip(e.Text, telegramLimit)
		body, err := api.post(ctx, struct {
			Chat     home.ChatID `json:"chat_id"`
			Topic    int64       `json:"message_thread_id,omitempty"`
			Text     string      `json:"text"`
			Entities []entity    `json:"entities,omitempty"`
			Preview  preview     `json:"link_preview_options"`
		}{c.Chat, c.Topic, text, muted(text), preview{true}})
		if err != nil {
			return "", err
		}
		var answer struct {
			OK     bool `json:"ok"`
			Result struct {
				ID json.Number `json:"message_id"`
			} `json:"result"`
		}
		if json.Unmarshal(body, &answer) != nil || !answer.OK {
			return "", errForeign
		}
		return answer.Result.ID.String(), nil
	}, nil
}

// An entity marks a span of a Telegram message, in UTF-16 units.
type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

const maxEntities = 100 // Telegram ignores the rest

var mention = regexp.MustCompile(`\B@\w+`)

// muted marks each @name as code. Telegram finds mentions even in plain text, but not in code.
func muted(text string) (spans []entity) {
	units := func(s string) int { return len(utf16.Encode([]rune(s))) }
	found := mention.FindAllStringIndex(text, -1)
	if len(found) > maxEntities {
		return []entity{{"pre", 0, units(text)}}
	}
	for _, at := range found {
		spans = append(spans, entity{"code", units(text[:at[0]]), at[1] - at[0]})
	}
	return spans
}

var (
	// slackEscape disarms <!channel>, <@user> and disguised links.
	slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// slackPassing are the errors of chat.postMessage that time cures.
	slackPassing = []string{"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}
)

func (a access) slack() (sender, error) {
	c := a.home.Config.Notify.Slack
	api, err := a.channel(Slack, c, "Bearer", "https://slack.com/api", "chat.postMessage")
	return func(ctx context.Context, e Event) (string, error) {
		body, err := api.post(ctx, struct {
			Channel     home.ChatID `json:"channel,omitempty"`
			Text        string      `json:"text"`
			Markdown    bool        `json:"mrkdwn"`
			UnfurlLinks bool        `json:"unfurl_links"`
			UnfurlMedia bool        `json:"unfurl_media"`
		}{Channel: c.ID, Text: fit(e.Text, slackLimit, slackEscape.Replace)})
		if err != nil || c.Webhook.Given() {
			return "", err
		}
		// The Web API refuses with status 200.
		var answer struct {
			OK    bool   `json:"ok"`
			Error string `json:"error"`
			TS    string `json:"ts"`
		}
		if json.Unmarshal(body, &answer) != nil || (!answer.OK && answer.Error == "") {
			return "", errForeign
		}
		if !answer.OK {
			return "", &refusal{text: api.hide(answer.Error), permanent: !slices.Contains(slackPassing, answer.Error)}
		}
		return answer.TS, nil
	}, err
}

// codeBlock is the only text that Discord shows without reading it as Markdown.
func codeBlock(text string) string { return "```\n" + strings.ReplaceAll(text, "```", "'''") + "\n```" }

func (a access) discord() (sender, error) {
	const suppressEmbeds = 1 << 2
	c := a.home.Config.Notify.Discord
	api, err := a.channel(Discord, c, "Bot", "https://discord.com/api/v10", "channels", string(c.ID), "messages")
	if err != nil {
		return nil, err
	}
	if c.Webhook.Given() {
		query := api.url.Query()
		query.Set("wait", "true") // or else a message that was not saved is no error
		api.url.RawQuery = query.Encode()
	}
	type mentions struct {
		Parse []string `json:"parse"`
	}
	return func(ctx context.Context, e Event) (string, error) {
		message := struct {
			Content      string   `json:"content"`
			Mentions     mentions `json:"allowed_mentions"`
			Flags        int      `json:"flags"`
			Nonce        string   `json:"nonce,omitempty"`
			EnforceNonce bool     `json:"enforce_nonce,omitempty"`
		}{Content: fit(e.Text, discordLimit, codeBlock), Mentions: mentions{[]string{}}, Flags: suppressEmbeds}
		if !c.Webhook.Given() {
			message.Nonce, message.EnforceNonce = e.ID, true
		}
		body, err := api.post(ctx, message)
		var answer struct {
			ID string `json:"id"`
		}
		_ = json.Unmarshal(body, &answer) // the status has decided
		return answer.ID, err
	}, nil
}
