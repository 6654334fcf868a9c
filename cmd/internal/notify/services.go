package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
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
func (a access) bot(name Name, b config.Bot, scheme, defaultURL string) (e endpoint, err error) {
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
func (a access) hook(key string, s config.Secret) (e endpoint, err error) {
	address, err := a.home.Reveal(s, a.in)
	if err == nil {
		e.url, err = parseURL(key, address)
	}
	return e, err
}

func (a access) channel(name Name, c *config.Channel, scheme, defaultURL string, path ...string) (endpoint, error) {
	if c.Webhook.Given() {
		return a.hook("the webhook", c.Webhook)
	}
	e, err := a.bot(name, c.Bot, scheme, defaultURL)
	if err == nil {
		e.url = e.url.JoinPath(path...)
	}
	return e, err
}

var (
	// slackEscape disarms <!channel>, <@user> and disguised links.
	slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// slackTemporary are the errors of chat.postMessage that are worth another try.
	slackTemporary = []string{
		"ratelimited", "rate_limited", "internal_error", "fatal_error",
		"service_unavailable", "request_timeout", "team_added_to_org",
	}
)

func (a access) slack() (sender, error) {
	c := a.home.Config.Notify.Slack
	api, err := a.channel(Slack, c, "Bearer", "https://slack.com/api", "chat.postMessage")
	return func(ctx context.Context, m Message) (string, error) {
		body, err := api.post(ctx, struct {
			Channel     config.ChatID `json:"channel,omitempty"`
			Text        string        `json:"text"`
			Markdown    bool          `json:"mrkdwn"`
			UnfurlLinks bool          `json:"unfurl_links"`
			UnfurlMedia bool          `json:"unfurl_media"`
		}{Channel: c.ID, Text: fit(m.Event.Text, slackLimit, slackEscape.Replace)})
		if err != nil || c.Webhook.Given() {
			return "", cmp.Or(err, rejectWebPage(body))
		}
		// The Web API refuses with status 200.
		var answer struct {
			OK    bool   `json:"ok"`
			Error string `json:"error"`
			TS    string `json:"ts"`
		}
		if json.Unmarshal(body, &answer) != nil || (!answer.OK && answer.Error == "") {
			return "", errNotTheService
		}
		if !answer.OK {
			return "", &refusal{text: api.hide(answer.Error), permanent: !slices.Contains(slackTemporary, answer.Error)}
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
	return func(ctx context.Context, m Message) (string, error) {
		message := map[string]any{
			"content":          fit(m.Event.Text, discordLimit, codeBlock),
			"allowed_mentions": map[string]any{"parse": []string{}},
			"flags":            suppressEmbeds,
		}
		if !c.Webhook.Given() {
			message["nonce"], message["enforce_nonce"] = m.Event.ID, true
		}
		body, err := api.post(ctx, message)
		var answer struct {
			ID string `json:"id"`
		}
		_ = json.Unmarshal(body, &answer) // the status has decided
		return answer.ID, cmp.Or(err, rejectWebPage(body))
	}, nil
}
