package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxLenderFile = 2 << 20

// A lender is a channel in OpenClaw's config, or one of its accounts.
type lender struct {
	BotToken       json.RawMessage   `json:"botToken"`
	Token          json.RawMessage   `json:"token"` // Discord's
	TokenFile      string            `json:"tokenFile"`
	APIRoot        string            `json:"apiRoot"`
	DefaultAccount string            `json:"defaultAccount"`
	Accounts       map[string]lender `json:"accounts"`
}

func lenders(in *openclaw.Installation) map[Name]lender {
	var tree struct{ Channels map[Name]lender }
	in.Config().Decode(&tree)
	return tree.Channels
}

// borrow reads the token of OpenClaw's own bot, and the address of its API if that is not the usual one.
func borrow(in *openclaw.Installation, name Name, account string) (token, baseURL string, err error) {
	config := in.Config()
	channel, found := lenders(in)[name]
	if !found && config.Err != nil && account == "" {
		channel = salvage(in.ConfigPath, name)
	}
	variable := config.Variable(strings.ToUpper(string(name)) + "_BOT_TOKEN")

	chosen := channel.Accounts[cmp.Or(account, channel.DefaultAccount, "default")]
	if token, err = chosen.token(in); token == "" && err == nil && (account == "" || account == "default") {
		token, err = channel.token(in)
		token = cmp.Or(token, strings.TrimSpace(variable))
		if token == "" && err == nil && account == "" && len(channel.Accounts) == 1 {
			chosen = slices.Collect(maps.Values(channel.Accounts))[0]
			token, err = chosen.token(in)
		}
	}
	if token == "" && err == nil {
		err = fmt.Errorf("found no %s bot token to borrow in OpenClaw's config; set notify.%[1]s.token, or name an account", name)
	}
	return token, cmp.Or(chosen.APIRoot, channel.APIRoot), err
}

// token is "" if l has none, or only a reference that cannot be followed.
func (l lender) token(in *openclaw.Installation) (string, error) {
	if l.TokenFile != "" {
		text, err := osutil.ReadText(osutil.Absolute(l.TokenFile, in.Home), maxLenderFile)
		return strings.TrimSpace(string(text)), err
	}
	for _, raw := range []json.RawMessage{l.BotToken, l.Token} {
		var value string
		var ref struct{ Source, ID string }
		if json.Unmarshal(raw, &value) != nil && json.Unmarshal(raw, &ref) == nil && ref.Source == "env" {
			value = in.Config().Variable(ref.ID)
		}
		if value != "" && !strings.Contains(value, "${") {
			return strings.TrimSpace(value), nil
		}
	}
	return "", nil
}

// tokenShapes keep another service's credential from being taken for a bot's.
var tokenShapes = map[Name]string{
	Telegram: `\d+:[\w-]+`,
	Slack:    `xoxb-[\w-]+`,
	Discord:  `[\w-]{20,}\.[\w-]{5,7}\.[\w-]{20,}`,
}

// salvage reads a config that does not parse. It takes only what is unambiguous.
func salvage(path string, name Name) (l lender) {
	text, _ := osutil.ReadText(path, maxLenderFile) // then there is no token, which borrow reports
	text = commentLine.ReplaceAll(text, nil)
	only := func(key, shape string) string {
		var values []string
		for _, m := range regexp.MustCompile(`\b`+key+`["']?\s*:\s*["'](`+shape+`)["']`).FindAllSubmatch(text, -1) {
			values = append(values, string(m[1]))
		}
		values = slices.Compact(values)
		if len(values) != 1 {
			return ""
		}
		return values[0]
	}
	l.BotToken, _ = json.Marshal(only(`(?:botToken|token)`, tokenShapes[name])) // a string always encodes
	if name == Telegram {
		l.APIRoot = only("apiRoot", `https?://[^"'\s]+`)
	}
	return l
}
