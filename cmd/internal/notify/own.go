package notify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

// botID is the part of a token that stays when the token is replaced.
func botID(token string) string {
	id, _, _ := strings.Cut(strings.TrimSpace(token), ":")
	return id
}

// Dir is the bot's folder, the same for every profile that shares the home.
func (b Bot) Dir(h *home.Home) string {
	return h.Path("bots", fmt.Sprintf("%.6x", sha256.Sum256([]byte(botID(b.api.token)))))
}

// OwnBot returns the Telegram bot, if it is ours alone and someone may press its buttons. No other may be polled.
func OwnBot(h *home.Home, in *openclaw.Installation) (Bot, bool) {
	a := access{h, in}
	if c := a.telegramConfig(); !c.Token.Given() || len(c.Pressers()) == 0 {
		return Bot{}, false
	}
	bot, err := a.telegramBot() // the outbox and setup check report a fault
	return bot, err == nil && a.owns(bot)
}

// owns reports whether no OpenClaw uses the bot. One that does leaves a mark,
// which other profiles see, and which outlasts a config that can no longer be read.
func (a access) owns(b Bot) bool {
	if !a.telegramConfig().Token.Given() {
		return false
	}
	dir := filepath.Join(b.Dir(a.home), "lent")
	mark := filepath.Join(dir, EventID(a.in, "lent"))
	if slices.ContainsFunc(lentTokens(a.in), func(token string) bool { return botID(token) == botID(b.api.token) }) {
		if !osutil.Exists(mark) {
			_ = queue.WriteFile(mark, nil) // the next call tries again
		}
		return false
	}
	if osutil.Exists(a.in.ConfigPath) && a.in.Config().Err == nil {
		_ = os.Remove(mark) // there is rarely one
	}
	marks, _ := os.ReadDir(dir) // or a folder
	return len(marks) == 0
}

var (
	commentLine   = lazyregexp.MustCompile(`(?m)^\s*//.*`)
	telegramToken = lazyregexp.MustCompile(tokenShapes[Telegram])
	tokenFile     = lazyregexp.MustCompile(`\btokenFile["']?\s*:\s*["']([^"']+)`)
	variable      = lazyregexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`)
)

// lentTokens lists every Telegram token that OpenClaw may be using.
func lentTokens(in *openclaw.Installation) []string {
	config := in.Config()
	channel := lenders(in)[Telegram]
	lenders := append(slices.Collect(maps.Values(channel.Accounts)), channel)
	tokens := config.Values("TELEGRAM_BOT_TOKEN")
	if config.Err != nil { // a running Gateway may still use what it says
		data, _ := osutil.ReadText(in.ConfigPath, maxLenderFile)
		text := commentLine.ReplaceAllString(string(data), "")
		tokens = append(tokens, telegramToken.FindAllString(text, -1)...)
		for _, m := range tokenFile.FindAllStringSubmatch(text, -1) {
			lenders = append(lenders, lender{TokenFile: m[1]})
		}
		for _, name := range variable.FindAllString(text, -1) {
			tokens = append(tokens, config.Values(name)...)
		}
	}
	for _, l := range lenders {
		token, _ := l.token(in) // OpenClaw cannot read it either
		tokens = append(tokens, token)
	}
	return tokens
}

// buttons says how a Telegram message can be answered.
func (a access) buttons() string {
	c := a.telegramConfig()
	bot, err := a.telegramBot()
	switch {
	case err != nil:
		return ""
	case !c.Token.Given():
		return "the bot is borrowed, so messages carry slash commands, not buttons"
	case !a.owns(bot):
		return "OpenClaw uses this bot too, so it counts as borrowed: messages carry slash commands, not buttons"
	case !c.Answerable(c.Chat):
		return "notify.telegram.users names nobody in this chat, so messages carry slash commands, not buttons"
	}
	return "messages have buttons"
}

// An Update is something that happened to a bot. Press is nil unless a button was pressed.
type Update struct {
	ID    int64  `json:"update_id"`
	Press *Press `json:"callback_query"`
}

// A Press is what Telegram says of one. Its sender chooses Data freely.
type Press struct {
	ID   string `json:"id"`
	Data string `json:"data"`
	From struct {
		ID int64 `json:"id"`
	} `json:"from"`
}

const (
	// maxUpdates keeps an answer, in which each press quotes its message, within maxAnswer.
	maxUpdates  = 5
	pollTimeout = 5 * time.Second // beyond the wait that was asked for
	maxPopUp    = 200
)

// Updates confirms the updates before offset, and waits up to wait for others.
func (b Bot) Updates(ctx context.Context, offset int64, wait time.Duration) (updates []Update, err error) {
	ctx, cancel := context.WithTimeout(ctx, wait+pollTimeout)
	defer cancel()
	err = b.call(ctx, "getUpdates", struct {
		Offset  int64    `json:"offset,omitempty"`
		Limit   int      `json:"limit"`
		Timeout int      `json:"timeout"`
		Kinds   []string `json:"allowed_updates"`
	}{offset, maxUpdates, int(wait.Seconds()), []string{"callback_query"}}, &updates)
	return updates, err
}

// Answer shows text to whoever pressed. Telegram refuses that soon after the press.
func (b Bot) Answer(ctx context.Context, p Press, text string) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	request := map[string]string{"callback_query_id": p.ID, "text": redact.Clip(text, maxPopUp)}
	return b.call(ctx, "answerCallbackQuery", request, nil)
}

// Refusal says whether err is permanent, and how long the service asked us to wait.
func Refusal(err error) (permanent bool, wait time.Duration) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.permanent, refused.wait
	}
	return false, 0
}
