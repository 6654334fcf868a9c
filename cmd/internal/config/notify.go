package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Notify lists the notifiers. docs/guide/alerts.md describes each key.
type Notify struct {
	Telegram *Telegram `json:"telegram" help:"A Telegram chat for alerts"`
	Slack    *Channel  `json:"slack" help:"A Slack channel"`
	Discord  *Channel  `json:"discord" help:"A Discord channel"`
	Webhook  *Webhook  `json:"webhook" help:"A URL that gets each alert"`
	Command  []string  `json:"command" help:"A program that reads each alert"`
}

// A Bot is who speaks in a chat. Without a Token, OpenClaw's is borrowed.
type Bot struct {
	Token   Secret `json:"token"`
	Account string `json:"account"` // of OpenClaw's, to borrow from
	BaseURL string `json:"baseUrl"`
}

// Telegram is a chat there.
type Telegram struct {
	Bot
	Chat  ChatID   `json:"chat"`
	Topic int64    `json:"topic"`
	Users []ChatID `json:"users"` // whose presses count
	Grant bool     `json:"grant"` // to a repair that a button asks for
}

// user returns the user whose private chat this is, or 0.
func (id ChatID) user() int64 {
	n, err := strconv.ParseInt(string(id), 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// Pressers lists the users whose presses count.
func (t Telegram) Pressers() (users []int64) {
	if t.Users == nil && t.Chat.user() != 0 {
		return []int64{t.Chat.user()}
	}
	for _, id := range t.Users {
		users = append(users, id.user())
	}
	return users
}

// Answerable reports whether a press from that chat could count.
func (t Telegram) Answerable(chat ChatID) bool {
	users := t.Pressers()
	return len(users) > 0 && (chat.user() == 0 || slices.Contains(users, chat.user()))
}

// A Channel of Slack or Discord is reached by a Webhook, or by its ID and a bot.
type Channel struct {
	Bot
	ID      ChatID `json:"channel"`
	Webhook Secret `json:"webhook"`
}

// A Webhook receives each event as JSON.
type Webhook struct {
	URL   Secret `json:"url"`
	Token Secret `json:"token"`
}

// A ChatID is typed as a string or a number.
type ChatID string

// exactNumber fits the integers that JSON5 has read without rounding.
var exactNumber = lazyregexp.MustCompile(`^-?\d{1,15}$`)

// UnmarshalJSON refuses a number that may have lost digits.
func (id *ChatID) UnmarshalJSON(data []byte) error {
	var text string
	if exactNumber.Match(data) {
		text = string(data)
	} else if json.Unmarshal(data, &text) != nil {
		return errors.New("notify: put the chat or channel ID in quotes")
	}
	*id = ChatID(strings.TrimSpace(text))
	return nil
}

// A Secret is typed as "the value", {env: "NAME"} or {file: "PATH"}.
type Secret struct {
	Env    string `json:"env"`
	File   string `json:"file"`
	inline string
	given  bool
}

// UnmarshalJSON accepts the three forms.
func (s *Secret) UnmarshalJSON(data []byte) error {
	type fields Secret
	s.given = true
	if json.Unmarshal(data, &s.inline) == nil {
		return nil
	}
	return json.Unmarshal(data, (*fields)(s))
}

// Given reports whether the config has the secret's key.
func (s Secret) Given() bool { return s.given }

const maxSecret = 8 << 10

// Reveal reads a secret. A variable may also come from OpenClaw's .env files,
// and a relative path starts at dir.
func (s Secret) Reveal(dir string, in *openclaw.Installation) (string, error) {
	value := s.inline
	switch {
	case s.Env != "":
		value = in.Config().Variable(s.Env)
		if strings.TrimSpace(value) == "" {
			return "", fmt.Errorf("the variable %s is not set", s.Env)
		}
	case s.File != "":
		path := s.File
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			path = filepath.Join(dir, path)
		}
		text, err := osutil.ReadText(osutil.Absolute(path, in.Home), maxSecret)
		if err != nil {
			return "", err
		}
		value = string(text)
		if strings.TrimSpace(value) == "" {
			return "", fmt.Errorf("%s is empty", s.File)
		}
	}
	return strings.TrimSpace(value), nil
}

// Secrets lists those of the config's secrets that can be read now, for a redactor.
func (c Config) Secrets(dir string, in *openclaw.Installation) (values []string) {
	secrets := slices.AppendSeq([]Secret{c.Heartbeat.URL}, maps.Values(c.Notify.secrets()))
	for _, s := range slices.AppendSeq(secrets, maps.Values(c.unused.secrets())) {
		value, _ := s.Reveal(dir, in) // whoever needs it reports the fault
		values = append(values, value)
		// A server may quote the part of its URL that is the credential.
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			values = append(values, password)
			values = append(values, credential.FindAllString(u.RequestURI(), -1)...)
		}
	}
	return values
}

var credential = lazyregexp.MustCompile(`[\w-]{16,}`)

// secrets lists by key those that are given.
func (n Notify) secrets() map[string]Secret {
	telegram, webhook := cmp.Or(n.Telegram, &Telegram{}), cmp.Or(n.Webhook, &Webhook{})
	slack, discord := cmp.Or(n.Slack, &Channel{}), cmp.Or(n.Discord, &Channel{})
	all := map[string]Secret{
		"telegram.token":  telegram.Token,
		"slack.token":     slack.Token,
		"slack.webhook":   slack.Webhook,
		"discord.token":   discord.Token,
		"discord.webhook": discord.Webhook,
		"webhook.url":     webhook.URL,
		"webhook.token":   webhook.Token,
	}
	maps.DeleteFunc(all, func(_ string, s Secret) bool { return !s.given })
	return all
}

func (n Notify) check(f *faults) {
	// In a fixed order, so that the same fault reads the same in every run.
	secrets := n.secrets()
	for _, key := range slices.Sorted(maps.Keys(secrets)) {
		s := secrets[key]
		f.need(strings.TrimSpace(s.inline) != "" || (s.Env == "") != (s.File == ""),
			`notify.%s must be "the value", {env: "NAME"} or {file: "PATH"}`, key)
	}
	f.need(n.Telegram == nil || n.Telegram.Chat != "", "notify.telegram needs a chat")
	f.need(n.Telegram == nil || !slices.Contains(n.Telegram.Pressers(), 0),
		"notify.telegram.users takes the numeric IDs of users, not names or groups")
	n.Discord.check(f, "discord")
	n.Slack.check(f, "slack")
	f.need(n.Webhook == nil || n.Webhook.URL.given, "notify.webhook needs a url")
	f.need(len(n.Command) == 0 || n.Command[0] != "", "notify.command must start with a program")
}

func (c *Channel) check(f *faults, name string) {
	if c != nil {
		f.need(c.Webhook.given != (c.ID != ""), "notify.%s needs either a webhook or a channel", name)
		f.need(!c.Webhook.given || c.Bot == Bot{}, "notify.%s: a webhook takes no token, account or baseUrl", name)
	}
}
