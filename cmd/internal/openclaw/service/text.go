package service

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Parse reads a definition's text, and the environment files that it names. The result has no name or path.
func (m Manager) Parse(text, home string) *Definition {
	d := &Definition{Manager: m}
	if driver, known := drivers[m]; known {
		driver.parse(d, text, home)
	}
	return d
}

// ReplacePath returns a definition's text with another path in its command line.
func (m Manager) ReplacePath(text, from, to string) string {
	if driver, known := drivers[m]; known {
		return driver.replacePath(text, from, to)
	}
	return text
}

// KeepVariables returns the older definition with the variables of the newer one, if that has any.
func (m Manager) KeepVariables(older, newer string) string {
	if driver, known := drivers[m]; known {
		return driver.keepVariables(older, newer)
	}
	return older
}

// swapBlocks puts the newer text's blocks in place of the older one's, or after anchor if that has none.
// A lineEnd is added to an older text that lacks it.
func swapBlocks(block *lazyregexp.Regexp, anchor, lineEnd, older, newer string) string {
	blocks := strings.Join(block.FindAllString(newer+"\n", -1), "")
	if blocks == "" {
		return older
	}
	older = strings.TrimSuffix(older, lineEnd) + lineEnd
	if !block.MatchString(older) {
		return strings.Replace(older, anchor, anchor+blocks, 1)
	}
	return block.ReplaceAllStringFunc(older, func(string) (first string) {
		first, blocks = blocks, ""
		return first
	})
}

var joinContinued = strings.NewReplacer("\\\n", " ", "\\\r\n", " ")

// A quoting is how a command line is split into words.
type quoting struct {
	word             *lazyregexp.Regexp
	escape, unescape *strings.Replacer
}

func (q quoting) words(line string) []string {
	found := q.word.FindAllString(line, -1)
	for i, word := range found {
		found[i] = q.unescape.Replace(word)
	}
	return found
}

func (q quoting) replaceWord(line, from, to string) string {
	to = q.escape.Replace(to)
	if strings.ContainsAny(to, " \t\"'&()^") {
		to = `"` + to + `"`
	}
	return q.word.ReplaceAllStringFunc(line, func(word string) string {
		if q.unescape.Replace(strings.ReplaceAll(word, "%%", "%")) == from {
			return to
		}
		return word
	})
}

// safeguard fits a line of a unit that confines the service, or sets a variable other than Node's, which may be a credential.
var safeguard = lazyregexp.MustCompile(`^\s*(Protect|Private|Restrict|NoNewPriv|ReadOnly|ReadWrite|Inaccessible|Capability|` +
	`SystemCall|IPAddress|User|Group|DynamicUser|UMask|Lock|MemoryDeny|Root|Device|Bind|Temporary|NoExec|\w*Credential|Environment)\w*\s*=`)

// Loosens reports whether a unit or drop-in would lose a safeguard if its text became another.
func Loosens(from, to string) bool {
	return slices.ContainsFunc(strings.Split(from, "\n"), func(line string) bool {
		_, value, _ := strings.Cut(line, "=")
		isNodes := strings.HasPrefix(strings.TrimLeft(value, ` "`), "NODE_") && strings.Count(value, "=") <= 2
		return safeguard.MatchString(line) && !isNodes && !strings.Contains(to, strings.TrimSpace(line))
	})
}
