package slash

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

// Bytes in a reply, with room to spare under Telegram's 4,096 characters and Discord's 2,000.
const (
	maxReply        = 3500
	maxDiscordReply = 1800
)

var (
	asSlash = strings.NewReplacer(
		"clawtriage auto", "/automode", "clawtriage status", "/triage status",
		"clawtriage show", "/triage show", "clawtriage retry", "/triage retry", "clawtriage dismiss", "/triage dismiss")
	heading = lazyregexp.MustCompile(`^ *[A-Z]+( [A-Z]+)*(  +[A-Z]+( [A-Z]+)*)+$`)
	column  = lazyregexp.MustCompile(`[A-Z]+( [A-Z]+)*`)
	field   = lazyregexp.MustCompile(`^(?:  (\S.*?)| {6}(--.*?))  +(\S.*)$`)
	// markup is what OpenClaw or a chat service would take for formatting or for a directive.
	markup = lazyregexp.MustCompile("(?im)[*`<|\\\\]|\\b_|_\\b|~~|\\]\\(|\\[\\[|media:|^ *[#>]")
)

// Unselect drops the selectors of the chat's own installation from the commands that Reply turns into
// slash commands, which act on it anyway and may refuse selectors. own is its command with no arguments.
func Unselect(output, own string) string {
	selectors := regexp.QuoteMeta(strings.TrimPrefix(own, "clawtriage"))
	const inChat = `clawtriage (?:auto|status|show|retry|dismiss)(?: \w+)*?`
	command, err := regexp.Compile(`(` + inChat + `)` + selectors + `([.,;]?(?:\s|$))`)
	if err != nil { // a folder's name is not UTF-8
		return output
	}
	return command.ReplaceAllString(output, "$1$2")
}

// Reply makes a command's output one chat message for a narrow screen.
func (m Message) Reply(output string, clean func(string) string) string {
	text := strings.TrimSpace(asSlash.Replace(narrow(clean(redact.Plain(output)))))
	// Parted by zero-width spaces, backticks cannot close the fence below.
	text = strings.ReplaceAll(text, "``", "`\u200b`\u200b")
	limit := maxReply
	if m.Channel == "discord" {
		limit = maxDiscordReply
	}
	if len(text) > limit {
		// The end stays too: it has the newest lines, and any warning.
		start, end := strings.ToValidUTF8(text[:limit/2], ""), strings.ToValidUTF8(text[len(text)-limit/2:], "")
		text = start + "\n… cut to fit; a terminal shows it all …\n" + end
	}
	if markup.MatchString(text) {
		return "```\n" + text + "\n```"
	}
	return text
}

// narrow undoes alignment: a table's row becomes a paragraph, and a field "label: value".
func narrow(text string) string {
	var b strings.Builder
	var head string
	for line := range strings.SplitSeq(text, "\n") {
		if heading.MatchString(line) {
			head = line
			continue
		}
		if row, ok := labelled(head, line); ok {
			b.WriteString(row + "\n\n")
			continue
		}
		head = ""
		line = field.ReplaceAllString(strings.TrimPrefix(line, "clawtriage: "), "$1$2: $3")
		if strings.HasPrefix(line, "   ") {
			line = "  " + strings.TrimLeft(line, " ")
		}
		b.WriteString(line + "\n")
	}
	return strings.ReplaceAll(b.String(), "\n\n\n", "\n\n")
}

// labelled names each cell of a line that is aligned under head.
func labelled(head, line string) (string, bool) {
	columns := column.FindAllStringIndex(head, -1)
	if len(columns) < 2 || utf8.RuneCountInString(line) <= columns[1][0] {
		return "", false
	}
	var cells []string
	runes := []rune(line)
	for i, c := range columns {
		start, end := min(c[0], len(runes)), len(runes)
		if i+1 < len(columns) && columns[i+1][0] < end {
			end = columns[i+1][0]
			if string(runes[end-2:end]) != "  " {
				return "", false
			}
		}
		if cell := strings.TrimSpace(string(runes[start:end])); cell != "" && cell != "-" {
			cells = append(cells, strings.ToLower(head[c[0]:c[1]])+": "+cell)
		}
	}
	return strings.Join(cells, " · "), true
}
