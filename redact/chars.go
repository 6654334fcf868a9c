package redact

import "strings"

// class is a set of bytes.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	dash    // - _
	dot     // .
	b64Sign // + / =
	blank   // space, tab
	newline
	quote

	letter    = lower | upper
	alnum     = letter | digit
	word      = alnum | dash
	dotted    = word | dot
	base64Std = alnum | b64Sign
	base64Any = word | b64Sign
	space     = blank | newline
)

var classes = func() (t [256]class) {
	for c, members := range map[class]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		dash: "-_", dot: ".", b64Sign: "+/=", blank: " \t", newline: "\r\n", quote: "\"'`",
	} {
		for _, b := range []byte(members) {
			t[b] = c
		}
	}
	return t
}()

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func is(s string, i int, c class) bool { return classes[at(s, i)]&c != 0 }

func oneOf(s string, i int, set string) bool { return strings.IndexByte(set, at(s, i)) >= 0 }

// skip returns the end of the run of c that starts at i.
func skip(s string, i int, c class) int { return skipMax(s, i, c, len(s)) }

// skipMax is skip over at most n bytes.
func skipMax(s string, i int, c class, n int) int {
	for end := min(len(s), i+n); i < end && classes[s[i]]&c != 0; {
		i++
	}
	return i
}

// back returns the start of the run of c, of at most n bytes, that ends at i.
func back(s string, i int, c class, n int) int {
	for stop := max(0, i-n); i > stop && classes[s[i-1]]&c != 0; {
		i--
	}
	return i
}

func classesOf(s string) (all class) {
	for i := range len(s) {
		all |= classes[s[i]]
	}
	return all
}

// random reports whether s looks generated rather than written: it mixes letters
// with digits, or often changes case.
func random(s string) bool {
	if c := classesOf(s); c&digit != 0 && c&letter != 0 {
		return true
	}
	humps := 0
	for i := range len(s) {
		if is(s, i, upper) && is(s, i-1, lower) {
			humps++
		}
	}
	return humps*6 > len(s)
}

func hasAt(s string, i int, prefix string) bool {
	return uint(i) <= uint(len(s)) && strings.HasPrefix(s[i:], prefix)
}

func hasFoldAt(s string, i int, prefix string) bool {
	return i >= 0 && i+len(prefix) <= len(s) && strings.EqualFold(s[i:i+len(prefix)], prefix)
}

// asciiLower lowers s without changing its length.
func asciiLower(s string) string {
	b := []byte(s)
	for i, c := range b {
		if classes[c] == upper {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}

// escapeTail returns how many bytes of the word at i belong to an escape that
// began before it, as in \n, \u003d, %20 or a colour code.
func escapeTail(s string, i int) int {
	switch at(s, i-1) {
	case '\\':
		if at(s, i) == 'u' && skipMax(s, i, alnum, 5) == i+5 && is(s, i+1, digit) {
			return 5
		}
		if oneOf(s, i, "nrt") {
			return 1
		}
	case '%':
		if is(s, i, digit) && is(s, i+1, alnum) {
			return 2
		}
	case '[', ';':
		if j := skipMax(s, i, digit, 3); j > i && at(s, j) == 'm' {
			return j + 1 - i
		}
	}
	return 0
}

// runStart is back for a secret: it leaves out an escape or a "name=" in front.
func runStart(s string, i int, c class, n int) int {
	start := back(s, i, c, n)
	if eq := strings.IndexByte(strings.TrimRight(s[start:i], "="), '='); eq >= 0 {
		return start + eq + 1
	}
	return min(i, start+escapeTail(s, start))
}

// afterEscape reports whether an escape ends at i.
func afterEscape(s string, i int) bool {
	start := back(s, i, alnum, 5)
	return start < i && start+escapeTail(s, start) == i
}

// lineBreak returns the length of the line break at i, real or escaped, or 0.
func lineBreak(s string, i int) int {
	if is(s, i, newline) {
		return 1
	}
	if j := skipSlashes(s, i); j > i && oneOf(s, j, "nr") {
		return j + 1 - i
	}
	return 0
}

// maxSlashes is the number of backslashes before a quote in JSON nested five deep.
const maxSlashes = 15

func skipSlashes(s string, i int) int {
	for stop := i + maxSlashes; i < stop && at(s, i) == '\\'; {
		i++
	}
	return i
}

// quoteLen returns the length of the quote at i with its backslashes, or 0.
func quoteLen(s string, i int) int {
	if j := skipSlashes(s, i); is(s, j, quote) {
		return j + 1 - i
	}
	return 0
}
