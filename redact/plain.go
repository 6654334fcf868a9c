package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip shortens s to at most limit bytes, keeping both ends around an ellipsis.
// It never splits a character. Redact first: half a secret is hard to recognise.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	ellipsis := "…"
	if limit < len(ellipsis) {
		return s[:runeStart(s, max(limit, 0))]
	}
	room := limit - len(ellipsis)
	head := runeStart(s, (room+1)/2)
	tail := len(s) - (room - head)
	for n := 1; n < utf8.UTFMax && tail < len(s) && !utf8.RuneStart(s[tail]); n++ {
		tail++
	}
	return s[:head] + ellipsis + s[tail:]
}

// runeStart returns the start of the character that holds s[i].
func runeStart(s string, i int) int {
	for n := 1; n < utf8.UTFMax && i > 0 && !utf8.RuneStart(s[i]); n++ {
		i--
	}
	return i
}

// Plain returns s as text that cannot drive a terminal. It drops escape sequences,
// control characters other than newline and tab, and the invisible characters that
// reorder or split text. CRLF and CR become LF, and invalid UTF-8 becomes U+FFFD.
func Plain(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c <= '~' || c == '\n' || c == '\t' {
			b.WriteByte(c)
			i++
			continue
		}
		r, n := utf8.DecodeRuneInString(s[i:])
		i += n
		switch {
		case r == '\x1b' && '@' <= at(s, i) && at(s, i) <= '_':
			i = sequenceEnd(s, i+1, s[i])
		case r == '\x1b':
			i = skipRange(s, i, ' ', '/', '0')
		case 0x80 <= r && r <= 0x9f: // the one-character form of ESC and a letter
			i = sequenceEnd(s, i, byte(r-0x40))
		case r == '\r':
			if at(s, i) != '\n' {
				b.WriteByte('\n')
			}
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == '\uFEFF', r == '\u200B', r == '\u2060':
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// sequenceEnd returns the end of the ECMA-48 sequence whose body starts at i. A
// control string that is not closed on its line is left to be read as text.
func sequenceEnd(s string, i int, introducer byte) int {
	switch introducer {
	case '[':
		return skipRange(s, i, ' ', '?', '@')
	case ']', 'P', 'X', '^', '_':
		for n, r := range s[i:] {
			if r == '\a' || r == 0x9c || r == '\x1b' && at(s, i+n+1) == '\\' {
				return i + n // the terminator is dropped in its turn
			}
			if unicode.IsControl(r) {
				break
			}
		}
	}
	return i
}

// skipRange skips the bytes from low to high, and one final byte from final up.
func skipRange(s string, i int, low, high, final byte) int {
	for low <= at(s, i) && at(s, i) <= high {
		i++
	}
	if final <= at(s, i) && at(s, i) <= '~' {
		i++
	}
	return i
}
