package redact

import "strings"

// maxApart bounds the distance from a label to a value that stands apart from it.
const maxApart = 256

// A gap is what parts a label from the word that may be its value.
type gap struct {
	end    int
	broken bool // it holds a line break, real or escaped
	closed bool // it holds the quote that ends the label's string
}

// gapAt reads the blanks, line breaks, closing quotes and commas at i.
func gapAt(s string, i int) gap {
	g := gap{end: i}
	for g.end-i < maxApart {
		switch n := quoteLen(s, g.end); {
		case is(s, g.end, blank), g.closed && oneOf(s, g.end, ",+"):
			g.end++
		case at(s, g.end) == '\\' && at(s, skipSlashes(s, g.end)) == 't':
			g.end = skipSlashes(s, g.end) + 1
		case lineBreak(s, g.end) > 0:
			g.end, g.broken = g.end+lineBreak(s, g.end), true
		case n > 0 && s[g.end+n-1] == '`': // Markdown lists names in these
			return g
		case n > 0 && !g.closed && (is(s, g.end+n, blank) || closes(s, g.end+n)):
			g.end, g.closed = g.end+n, true
		case at(s, g.end) == '\\' && is(s, g.end+1, newline): // a command goes on
			g.end++
		default:
			return g
		}
	}
	return g
}

// parts reports whether the gap is more than blanks.
func (g gap) parts() bool { return g.broken || g.closed }

// beforeKey reports whether the string after the gap is an object's key.
func (g gap) beforeKey(s string) bool {
	_, _, next := stringAt(s[:min(len(s), g.end+maxApart)], g.end)
	return at(s, skipMax(s, next, blank, 8)) == ':'
}

// apart hides the value of a label that ends its line or its quoted word at i. What
// comes next may as well be a sentence or another key, so it must look like a value.
func (sc *scanner) apart(l label, i int) {
	s, g := sc.s, gapAt(sc.s, i)
	if !g.parts() || l.kind < maybeKey || i < sc.valueEnd {
		return
	}
	i = g.end
	if !g.closed {
		if l.quote != "" && oneOf(s, i, "[{") && opensList(s, i) {
			sc.list(l, i)
			return
		}
		l.start, i = sharedPrefix(s, l.start, i)
		g.end = i
	}
	// Judge by a bounded sample, as the word may stay.
	sample, start, end := s[:min(len(s), i+maxApart)], i, i
	quoted := quoteLen(s, i) > 0
	if quoted {
		if start, end, _ = stringAt(sample, i); g.beforeKey(s) {
			return
		}
	} else if g.closed && g.broken {
		return // the string ended, and so did its line
	}
	if scheme := skipMax(s, start, letter, 12); !l.scheme && !is(s, scheme, dotted) && listed(s[start:scheme], schemes) {
		l.scheme = true
		if at(s, scheme) != ' ' || gapAt(s, scheme).broken {
			sc.apart(l, scheme)
			return
		}
		start = skipMax(s, scheme, blank, 8)
	}
	alone := quoted
	if !quoted {
		end = bareEnd(sample, start, l, false)
		after := skipMax(s, end, blank, 8)
		alone = !g.closed && (after == len(s) || lineBreak(s, after) > 0 || quoteLen(s, end) > 0)
	}
	if !l.owns(s[start:max(start, end)], alone) {
		return
	}
	if quoted {
		_, end, _ = stringAt(s, i)
	} else {
		end = valueEnd(s, start, l, false)
	}
	sc.hide(l.start, start, end)
	sc.valueEnd = end
}

// neighbour handles 'NAME', 'VALUE' and "NAME" "VALUE", given where a word ends at a quote.
func (sc *scanner) neighbour(end int) {
	s := sc.s
	if !oneOf(s, end+quoteLen(s, end), ", \t") {
		return
	}
	start := back(s, end, dotted, maxName)
	if !is(s, start-1, quote) {
		return
	}
	kind, value := kindOf(s[start:end]), gapAt(s, end).end
	if kind < tokenKey || quoteLen(s, value) == 0 {
		return
	}
	open := start - 1
	for start-open < maxApart && (is(s, open-1, space) || at(s, open-1) == '\\' || lineBreak(s, open-2) == 2) {
		open--
	}
	_, _, next := stringAt(s[:min(len(s), value+maxApart)], value)
	twoItems := oneOf(s, open-1, "[(") && oneOf(s, gapAt(s, next).end, "])")
	sc.apart(label{kind: kind, start: max(open-1, 0), mention: true, paired: twoItems || header(s[start:end])}, end)
}

// header reports whether a name is an HTTP header's. Lists of those alternate names and values.
func header(name string) bool {
	return hasFoldAt(name, 0, "x-") || hasFoldAt(name, 0, "content-") || hasFoldAt(name, 0, "accept") ||
		listed(name, "authorization proxy-authorization api-key private-token cookie set-cookie host origin user-agent")
}

// anotherName reports whether v reads as the next in a list of names, rather than as a value.
func anotherName(v string) bool {
	all := classesOf(v)
	camel := all == lower|upper && is(v, 0, lower) && skip(v, 0, letter) == len(v)
	return camel || header(v) || SecretKey(v) && all&(digit|blank) == 0 || all&lower == 0 && strings.Contains(v, "_")
}

// sharedPrefix skips the words at i that a logger also put before the label on the
// line above, such as "npm error" or a time. It returns where the evidence starts too.
func sharedPrefix(s string, label, i int) (from, next int) {
	const maxPrefix = 160
	line := label
	for line > max(0, label-maxPrefix) && !is(s, line-1, newline) {
		line--
	}
	from, next = label, i
	above, below := "", s[i:min(len(s), i+label-line)]
	for n, c := range []byte(below) {
		if c != ' ' {
			continue
		}
		if above == "" {
			above = zeroDigits(s[line:label])
		}
		if !strings.Contains(above, zeroDigits(below[:n+1])) {
			break
		}
		from, next = line, i+n+1
	}
	next = skipMax(s, next, blank, 64)
	if hasAt(s, next, "- ") {
		next += len("- ")
	}
	return from, next
}

func zeroDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, s)
}

// owns reports whether v, which stands apart from the label, is its value. It is
// alone if it has a line or a string to itself.
func (l label) owns(v string, alone bool) bool {
	name := skip(v, 0, dotted)
	switch all := classesOf(v); {
	case all&alnum == 0 || !l.kind.hidden(v):
		return false
	case l.kind == cookieKey && at(v, name) == '=', l.paired && !anotherName(v):
		return true
	case all&blank != 0:
		return alone && l.kind == passwordKey && !l.mention && random(v) && !strings.Contains(v, ": ")
	case oneOf(v, 0, "[({<") || hasAt(v, 0, "--") || hasAt(v, name, "://") || dated(v):
		return false
	case maybeKey.hidden(v[:name]):
		return true
	case at(v, name) == '=':
		return v[name:] == "==" || v[name:] == "=" && len(v)%4 == 0 && all&lower != 0 && random(v) // padding, or else a key
	case v[name:] == ":" || technical(v):
		return false
	case l.mention || !alone:
		if all&lower == 0 && strings.Contains(v, "_") {
			return false // a variable's name
		}
		long := len(v) >= 16 && all&dot == 0 && (all&upper == 0 || all&lower == 0) && (!l.mention || !SecretKey(v))
		return long || random(v) && (len(v) >= 8 || alone && len(v) >= 6)
	}
	// One word can be a whole message, as "Killed" and "Refused." are.
	end := skip(v, 0, letter)
	isSentence := end == len(v)-1 && v[end] == '.'
	return !listed(v, verdicts+" killed terminated aborted done unauthorized forbidden") && !isSentence
}

// dated reports whether v begins like a date, a time, a version or an address.
func dated(v string) bool {
	v = strings.TrimPrefix(v, "v")
	n := skipMax(v, 0, digit, 4)
	next := skipMax(v, n+1, digit, 3)
	return n > 0 && oneOf(v, n, "-:./") && next > n+1 && (next == len(v) || at(v, next) == v[n])
}

// technical reports whether v is a path, a package with its version or an error code.
func technical(v string) bool {
	_, version, _ := strings.Cut(v[1:], "@")
	switch {
	case hasAt(v, 0, "/") || hasAt(v, 0, "./") || hasAt(v, 0, "~/") || hasAt(v, 1, `:\`) || hasAt(v, 0, "node:"):
		return !maybeKey.hidden(v) || strings.Contains(v, ".")
	case skip(v, 0, upper|digit|dash) == len(v):
		return hasAt(v, 0, "ERR_") || v[0] == 'E' && (len(v) <= 4 || len(v) <= 16 && !random(v))
	}
	return dated(version)
}
