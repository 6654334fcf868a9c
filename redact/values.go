package redact

import "strings"

// verdicts are the words that begin a remark about a secret, as in "token: missing".
const verdicts = "set unset missing invalid expected required not no yes none unknown unrecognized expired empty " +
	"configured present absent ok failed error must cannot unable run use please enabled disabled unavailable mismatch revoked"

// schemes are the words that come between a header's name and its secret.
const schemes = "bearer basic token bot digest negotiate ntlm apikey key"

// value hides the value that starts at i, in whatever way it is written.
func (sc *scanner) value(l label, i int) {
	s := sc.s
	if is(s, i, newline) && i >= sc.valueEnd {
		sc.below(l, i, false)
	}
	sc.apart(l, i)
	switch {
	case i < sc.valueEnd, is(s, i, newline):
	case quoteLen(s, i) > 0:
		if n := quoteLen(s, i); !closes(s, i+n) {
			sc.quoted(l, i)
		}
	case oneOf(s, i, "[{") && opensList(s, i):
		sc.list(l, i)
	case oneOf(s, i, "|>") && is(s, skipMax(s, i+1, dash|b64Sign|digit|blank, 4), newline):
		sc.below(l, skipMax(s, i+1, dash|b64Sign|digit|blank, 4), true)
	default:
		sc.bare(l, i)
	}
}

// closes reports whether the quote before i ends the string that the label is in.
func closes(s string, i int) bool {
	return i == len(s) || is(s, i, newline) ||
		oneOf(s, i, ",}])") && (i+1 == len(s) || is(s, i+1, space|quote) || oneOf(s, i+1, `,}]\`))
}

// stringAt returns the content of the string whose opening quote is at i, and the
// place after it. The quote may be escaped to any depth. A string that was cut
// off ends with its line, or with the string that holds it.
func stringAt(s string, i int) (start, end, next int) {
	start = i + quoteLen(s, i)
	depth, slashes := start-1-i, 0
	for end = start; end < len(s) && !is(s, end, newline); end++ {
		switch {
		case s[end] == '\\':
			slashes++
			continue
		case s[end] != s[start-1]:
		case slashes < depth:
			return start, end - slashes, end - slashes
		case slashes%(2*depth+2) != depth:
		case s[end] == '\'' && at(s, end+1) == '\'': // doubled, as in YAML and SQL
			end++
		case hasAt(s, end, `'\''`): // the shell's way
			end += 3
		default:
			return start, end - depth, end + 1
		}
		slashes = 0
	}
	return start, end, end
}

func (sc *scanner) quoted(l label, i int) {
	start, end, _ := stringAt(sc.s, i)
	if l.kind.hidden(sc.s[start:end]) {
		sc.hide(l.start, start, end)
		sc.valueEnd = end
	}
}

func opensList(s string, i int) bool {
	next := skipMax(s, i+1, space, 256)
	return quoteLen(s, next) > 0 || oneOf(s, next, `[]{}\`) || s[i] == '{' && at(s, skipMax(s, next, word, maxName)) == ':'
}

// list hides the strings in the array or object at i, but not its keys.
func (sc *scanner) list(l label, i int) {
	const maxList = 16 << 10
	if l.kind < tokenKey || i < sc.listEnd {
		return
	}
	s, depth, key := sc.s, 0, ""
	for stop := min(len(s), i+maxList); i < stop; i++ {
		switch {
		case quoteLen(s, i) > 0:
			start, end, next := stringAt(s, i)
			if at(s, skipMax(s, next, blank, 8)) != ':' && !describes(key) && l.kind.hidden(s[start:end]) {
				sc.hide(l.start, start, end)
			}
			i = next - 1
		case s[i] == ':':
			key, _, _ = nameBefore(s, i)
		case s[i] == ',':
			key = ""
		case s[i] == '[' || s[i] == '{':
			depth++
		case s[i] == ']' || s[i] == '}':
			if depth--; depth == 0 {
				stop = i
			}
		}
	}
	sc.listEnd = i
}

// indent returns the column of a label that begins its line, or -1.
func (sc *scanner) indent(l label) int {
	s := sc.s
	name := l.start - len(l.quote)
	if hasAt(s, name-len("export "), "export ") {
		name -= len("export ")
	}
	i := back(s, max(name, 0), blank|dash, 128)
	if i == 0 || is(s, i-1, newline) || lineBreak(s, i-2) == 2 || i == len("\uFEFF") && hasAt(s, 0, "\uFEFF") {
		return name - i
	}
	return -1
}

// below hides a value on the lines under its label, from the line break at i: all
// of a YAML block, or else each line that is one word or string.
func (sc *scanner) below(l label, i int, block bool) {
	s, column := sc.s, sc.indent(l)
	if l.kind < tokenKey || column < 0 && (block || l.quote == "") {
		return
	}
	first, last := -1, -1
	for {
		line := skip(s, i, newline)
		start := skip(s, line, blank)
		item := hasAt(s, start, "- ")
		if is(s, start, newline) {
			i = start
			continue
		}
		if start == len(s) || start-line <= column && (block || !item) {
			break
		}
		i = len(s)
		if strings.ContainsAny(s[start:], "\r\n") {
			i = start + strings.IndexAny(s[start:], "\r\n")
		}
		if block {
			last = i
			if first < 0 {
				first = start
			}
			continue
		}
		if item {
			start += len("- ")
		}
		text := strings.TrimRight(s[start:i], " \t")
		proseOrPair := strings.Contains(text, " ") && (!is(s, start, quote) || strings.Contains(text, ": "))
		if text == "" || proseOrPair || strings.HasSuffix(text, ":") {
			break
		}
		sc.value(l, start)
		if i < sc.valueEnd {
			break
		}
	}
	if first >= 0 {
		sc.hide(l.start, first, last)
		sc.valueEnd = last
	}
}

// bare hides a value that has no quotes.
func (sc *scanner) bare(l label, i int) {
	s := sc.s
	scheme := skipMax(s, i, letter, 12)
	if !is(s, scheme, dotted) && listed(s[i:scheme], schemes) {
		l.scheme = true
		sc.apart(l, scheme)
		if g := gapAt(s, scheme); scheme < sc.valueEnd || g.parts() && hasAt(s, g.end+quoteLen(s, g.end), mark) {
			return
		}
	}
	if l.scheme && at(s, scheme) == ' ' {
		i = skipMax(s, scheme, blank, 8)
		if quoteLen(s, i) > 0 {
			sc.quoted(l, i)
			return
		}
	}
	if l.kind < tokenKey { // judge by a bounded sample, as the value may stay
		sample := s[:min(len(s), i+128)]
		end := bareEnd(sample, i, l, false)
		if l.kind == phoneKey {
			end, _ = phoneEnd(s, i)
		}
		if !l.kind.hidden(s[i:end]) {
			return
		}
		if l.kind == phoneKey {
			sc.hideBare(l, i, end)
			return
		}
	}
	if l.prose && remark(s, i, l.kind) {
		return
	}
	// A password that has a line or a string to itself may hold spaces.
	spaces := l.kind == passwordKey && l.quote == "" && at(s, l.start) != '-' && (sc.indent(l) >= 0 || at(s, l.start-1) == '"')
	end := valueEnd(s, i, l, spaces)
	sc.valueEnd = end
	if max(l.kind, tokenKey).hidden(s[i:end]) {
		sc.hideBare(l, i, end)
	}
}

// valueEnd is bareEnd, but takes in all the cookies of a list.
func valueEnd(s string, i int, l label, spaces bool) int {
	end := bareEnd(s, i, l, spaces)
	for l.kind == cookieKey && hasAt(s, end, "; ") && at(s, skipMax(s, end+2, dotted, maxName)) == '=' {
		end = bareEnd(s, end+2, l, false)
	}
	return end
}

// hideBare hides a bare value. A number in JSON becomes a string, to keep it valid.
func (sc *scanner) hideBare(l label, start, end int) {
	if strings.HasSuffix(l.quote, `"`) && classesOf(sc.s[start:end])&^(dot|dash) == digit {
		sc.spans = append(sc.spans, span{l.start, start, end, l.quote + mark + l.quote})
	} else {
		sc.hide(l.start, start, end)
	}
}

// remark reports whether the text at i reads as a sentence rather than a value.
// A password may be any word, so there only the usual verdicts count.
func remark(s string, i int, kind keyKind) bool {
	if at(s, i) == '(' {
		i++
	}
	end := skipMax(s, i, letter, 16)
	after := end
	if oneOf(s, after, ".,:;)") {
		after++
	}
	if end == i || after < len(s) && !is(s, after, space) && lineBreak(s, after) == 0 && quoteLen(s, after) == 0 {
		return false
	}
	return listed(s[i:end], verdicts) ||
		kind != passwordKey && classesOf(s[i+1:end])&upper == 0 && at(s, after) == ' ' && is(s, after+1, letter)
}

// bareEnd returns the end of the bare value at i. Punctuation inside it is part of
// it, unless another pair or the end of the surrounding string follows.
func bareEnd(s string, i int, l label, spaces bool) int {
	end := i
scan:
	for ; end < len(s); end++ {
		c := s[end]
		if classes[c]&alnum != 0 {
			continue
		}
		pair := func() bool {
			name := skipMax(s, end+1, dotted, maxName)
			return name > end+1 && oneOf(s, name, "=:")
		}
		switch n := quoteLen(s, end); {
		case c == ' ' && spaces && !pair() && at(s, end+1) != '#':
		case c <= ' ' || lineBreak(s, end) > 0:
			break scan
		case n > 0 && l.kind == cookieKey && at(s, end-1) == '=' && !closes(s, end+n):
			_, _, next := stringAt(s, end)
			end = next - 1
		case n > 0 && !is(s, end+n, alnum), hasAt(s, end, "</"):
			break scan
		case l.query && (c == '&' || c == '#' || hasAt(s, end, "%26") && at(s, i-1) != '=' || hasAt(s, end, `\u0026`)):
			break scan
		case (c == ',' || c == ';' || c == '&') && l.kind != cookieKey && (pair() || quoteLen(s, end+1) > 0):
			break scan
		}
	}
	for end > i && oneOf(s, end-1, ",;)]} ") && !strings.HasSuffix(s[i:end], mark) {
		if s[end-1] == '}' && hasAt(s, i, "${") && !oneOf(s, end-2, "}") {
			break
		}
		end--
	}
	return end
}
