package runner

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// This file reads how an agent steers its task, from its final reply.

// A sentinelKind is what the agent asks for. "" is nothing: another turn.
type sentinelKind string

// The sentinels.
const (
	Complete   sentinelKind = "complete"
	Escalate   sentinelKind = "escalate"
	Reschedule sentinelKind = "reschedule"
)

// A Sentinel is one request.
type Sentinel struct {
	Kind     sentinelKind
	Text     string
	Severity string        // of an escalation
	Delay    time.Duration // of a reschedule: from a second to a week
}

const maxDelay = 7 * 24 * time.Hour

// placeholders stand in the examples, which therefore never count.
var placeholders = map[sentinelKind]string{Complete: "SUMMARY", Escalate: "REASON", Reschedule: "NOTE"}

var attributes = map[sentinelKind]string{Escalate: ` severity="warn"`, Reschedule: ` seconds="300"`}

// Example is the sentinel as a prompt shows it.
func (k sentinelKind) Example() string {
	return "<automode:" + string(k) + attributes[k] + ">" + placeholders[k] + "</automode:" + string(k) + ">"
}

const (
	kinds = `(complete|escalate|reschedule)`
	// lineStart allows the list marks and emphasis that models put before a line.
	lineStart = "^[ \\t*_`#-]*"
	quoted    = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`
)

var (
	tagForm  = lazyregexp.MustCompile(`(?is)<automode:` + kinds + `(\s[^<>]*?)?(?:/>|>(.*?)</automode:` + kinds + `\s*>)`)
	lineForm = lazyregexp.MustCompile(`(?im)` + lineStart + `AUTOMODE_` + kinds + "[*_`]*(?::(.*))?$")
	// inlineForm follows other words, so it must be in capitals, and have its colon or end the line.
	inlineForm = lazyregexp.MustCompile("(?m)(?:\\b|_)AUTOMODE_(COMPLETE|ESCALATE|RESCHEDULE)[*_`]*(?::(.*)|\\.?)$")
	callForm   = lazyregexp.MustCompile(`(?im)` + lineStart + `automode[._:]` + kinds +
		`[ \t]*\(((?:` + quoted + `|[^()"'])*)\)[ \t;.*_` + "`]*$")
	argument = lazyregexp.MustCompile(`(?:"?(\w+)"?\s*[=:]\s*)?(` + quoted + `|[\w.-]+)`)
)

// findSentinel returns the sentinel in the agent's own words: not in an echo of the
// prompt, a quotation or a block of output. Of several, an escalation wins,
// since a person must see it, and otherwise the last.
func findSentinel(reply, prompt string) Sentinel {
	text := ownWords(reply, prompt)
	var best Sentinel
	bestAt := -1
	consider := func(at int, s Sentinel) {
		if s.Kind == "" || isPromised(text, at) || s.Text == placeholders[s.Kind] || (s.Kind == Complete && notYet.MatchString(s.Text)) {
			return
		}
		if now, was := s.Kind == Escalate, best.Kind == Escalate; (now && !was) || (now == was && at > bestAt) {
			best, bestAt = s, at
		}
	}
	each := func(form *lazyregexp.Regexp, read func(at int, kind sentinelKind, group func(int) string) Sentinel) {
		for _, m := range form.FindAllStringSubmatchIndex(text, -1) {
			group := func(n int) string { return text[max(m[2*n], 0):max(m[2*n+1], 0)] }
			consider(m[0], read(m[0], sentinelKind(strings.ToLower(group(1))), group))
		}
	}
	each(tagForm, func(at int, kind sentinelKind, group func(int) string) Sentinel {
		if mentioned(text, at) || withheld(lineBefore(text, at)) || retold(text, at, group(0), prompt) || (group(4) != "" && !strings.EqualFold(group(4), string(kind))) {
			return Sentinel{}
		}
		s := fromArguments(kind, group(2))
		s.Text = cmp.Or(strings.TrimSpace(group(3)), s.Text)
		return s
	})
	each(lineForm, func(_ int, kind sentinelKind, group func(int) string) Sentinel {
		return fromLine(kind, group(2), group(0))
	})
	each(inlineForm, func(at int, kind sentinelKind, group func(int) string) Sentinel {
		before := lineBefore(text, at)
		isRetold := strings.Contains(prompt, strings.TrimSpace(before)+" "+group(0))
		if strings.Trim(before, " \t*_`#-") == "" || isQuoted(before, group(0)) || withheld(before) || !leadsIn.MatchString(before) || isRetold {
			return Sentinel{}
		}
		return fromLine(kind, group(2), "*")
	})
	each(callForm, func(_ int, kind sentinelKind, group func(int) string) Sentinel { return fromArguments(kind, group(2)) })
	return best
}

// mentioned reports a tag in inline code within a sentence, where it is talked about and not used.
func mentioned(text string, at int) bool {
	before := strings.TrimSpace(lineBefore(text, at))
	after, _, _ := strings.Cut(text[at:], "\n")
	alone := before == "`" && strings.HasSuffix(strings.TrimSpace(after), ">`")
	return strings.Count(before, "`")%2 == 1 && !alone
}

// retold reports one of the prompt's own tags in the middle of a sentence.
func retold(text string, at int, tag, prompt string) bool {
	after, _, _ := strings.Cut(text[at+len(tag):], "\n")
	return strings.Contains(prompt, tag) && strings.ContainsFunc(after, unicode.IsLetter)
}

func fromLine(kind sentinelKind, rest, whole string) Sentinel {
	if strings.ContainsAny(whole[:len(whole)-len(strings.TrimLeft(whole, " \t*_`#-"))], "*_`") {
		rest = strings.Trim(rest, " \t*_`")
	}
	first, text, split := strings.Cut(rest, "|")
	switch {
	case kind == Reschedule:
		return build(kind, text, "", first)
	case kind == Escalate && split && !strings.Contains(strings.TrimSpace(first), " "):
		return build(kind, text, first, "")
	}
	return build(kind, rest, "", "")
}

// fromArguments reads named or positional arguments, a JSON object's members or a tag's attributes.
func fromArguments(kind sentinelKind, arguments string) Sentinel {
	var text, severity, seconds string
	for _, m := range argument.FindAllStringSubmatch(arguments, -1) {
		name, value := strings.ToLower(m[1]), m[2]
		if plain, err := strconv.Unquote(value); err == nil {
			value = plain
		} else if value[0] == '"' || value[0] == '\'' {
			value = value[1 : len(value)-1]
		}
		_, notNumber := strconv.ParseFloat(value, 64)
		switch {
		case name == "severity", name == "" && kind == Escalate && slices.Contains([]string{"info", "warn", "block"}, value):
			severity = value
		case strings.Contains(name, "sec"), name == "" && kind == Reschedule && seconds == "" && notNumber == nil:
			seconds = value
		default:
			text += " " + value
		}
	}
	return build(kind, text, severity, seconds)
}

// build returns no sentinel for a reschedule without a usable delay.
func build(kind sentinelKind, text, severity, seconds string) Sentinel {
	s := Sentinel{Kind: kind, Text: strings.TrimSpace(text)}
	switch kind {
	case Escalate:
		s.Severity = strings.ToLower(strings.TrimSpace(severity))
		if s.Severity == "" || len(s.Severity) > 16 {
			s.Severity = "warn"
		}
	case Reschedule:
		n, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(seconds), "s"), 64)
		if err != nil || n < 0 || math.IsNaN(n) {
			return Sentinel{}
		}
		s.Delay = time.Duration(min(max(n, 1), maxDelay.Seconds()) * float64(time.Second))
	case Complete:
	}
	return s
}
