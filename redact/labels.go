package redact

import "strings"

// maxName bounds the search for the start or end of a label.
const maxName = 96

// label is a name that announces a secret.
type label struct {
	kind  keyKind
	start int
	quote string // around the name, with its backslashes
	prose bool   // what follows may be the rest of a sentence
	query bool   // it is a parameter of a URL

	scheme  bool // a word such as Bearer has followed it
	mention bool // it has no sign, and may be just a word or one of a list of names
	paired  bool // it is a mention, but stands where a name stands before its value
}

// nameBefore returns the name, perhaps quoted, that ends before i.
func nameBefore(s string, i int) (name string, start int, quoted string) {
	end := back(s, i, blank, 32)
	if at(s, end-1) == ']' && is(s, end-2, quote) { // env["NAME"]
		end--
	}
	if is(s, end-1, quote) {
		closer := end
		for end--; at(s, end-1) == '\\' && closer-end <= maxSlashes; {
			end--
		}
		quoted = s[end:closer]
	}
	start = back(s, end, dotted, maxName)
	if n := escapeTail(s, start); start+n < end && !hasAt(s, start, "token") {
		start += n
	}
	return s[start:end], start, quoted
}

// labelled handles NAME: VALUE and NAME=VALUE, given where the sign starts and ends.
func (sc *scanner) labelled(sign, next int) {
	s := sc.s
	name, start, quoted := nameBefore(s, sign)
	if name == "" || at(s, start-1) == '{' && at(s, start-2) == '$' && !oneOf(s, next, "-=") {
		return
	}
	l := label{kind: kindOf(name), start: start, quote: quoted, prose: s[sign] == ':' && quoted == ""}
	l.query = s[sign] == '%' || s[sign] == '=' && (oneOf(s, start-1, "?&#") || hasAt(s, start-6, `\u0026`))
	switch {
	case l.query && listed(name, "key auth sig signature"):
		l.kind = tokenKey
	case l.query && name == "code":
		l.kind = maybeKey
	case name == "value":
		l.kind, l.start = pairedName(s, start)
	case l.kind != plainKey && at(s, start-1) == ' ':
		// The name may be two words, as in "API key" and "unexpected token".
		if before := back(s, start-1, letter, 16); listed(s[before:start-1], "api access secret private license unexpected per") {
			l.kind, l.start = kindOf(s[before:start+len(name)]), before
		}
	}
	if l.kind == plainKey || s[sign] == ':' && (at(s, next) == ':' || name == "PASS" || fileName(s, start)) {
		return
	}
	if s[sign] == '=' && at(s, next) == '=' && is(s, skipMax(s, next, b64Sign, 2), blank) {
		return // a comparison
	}
	if oneOf(s, next, ">=") && is(s, next+1, blank|quote) { // => and :=
		next++
	}
	value := skipMax(s, next, blank, 64)
	if s[sign] == '=' && value > next && !is(s, sign-1, blank) && at(s, skipMax(s, value, dotted, maxName)) == '=' {
		return // empty, and followed by the next pair
	}
	sc.value(l, value)
}

// fileName reports whether the name at start ends a path, as in "open a/token: denied".
func fileName(s string, start int) bool {
	return at(s, start-1) == '/' && at(s, start-2) != '/' && is(s, skipMax(s, start, dotted, maxName)+1, blank)
}

// pairedName returns the kind of NAME in {"name": "NAME", "value": ...}, given the
// start of "value".
func pairedName(s string, value int) (keyKind, int) {
	i := value
	for value-i < 48 && (is(s, i-1, space|quote) || oneOf(s, i-1, `,\`)) {
		i--
	}
	start := back(s, i, dotted, maxName)
	before := strings.TrimRight(s[max(0, start-24):start], " \\\"':")
	if wordIn(before, "name key") && SecretKey(s[start:i]) {
		return kindOf(s[start:i]), max(0, start-24)
	}
	return plainKey, value
}

// afterFlag are the words that follow a flag in a sentence, as in "--token is required".
const afterFlag = "or and to is for with flag option requires was must"

// flag handles --name VALUE, ["--name", "VALUE"], "--name" "VALUE" and -u USER:PASSWORD.
func (sc *scanner) flag(start int) {
	s := sc.s
	if is(s, start-1, dotted) {
		return
	}
	end := skipMax(s, start, word, maxName)
	name, value := s[start:end], skipMax(s, end, blank, 64)
	if g := gapAt(s, end); g.closed && quoteLen(s, g.end) > 0 && !g.beforeKey(s) {
		value = g.end
	} else if g.broken || g.closed && value == end {
		sc.apart(label{kind: kindOf(name), start: start, mention: g.closed}, end)
		return
	}
	first := value + quoteLen(s, value)
	if value == end || !is(s, end-1, alnum) || at(s, first) == '-' && oneOf(s, first+1, "-") {
		return
	}
	if name == "-u" || name == "--user" || name == "--proxy-user" {
		colon := skipMax(s, first, dotted, maxName)
		if at(s, colon) == ':' && is(s, first, letter) && !oneOf(s, colon+1, `/\`) {
			sc.value(label{kind: tokenKey, start: start}, colon+1)
		}
		return
	}
	if kind := kindOf(name); kind != plainKey && !listed(s[value:skipMax(s, value, dotted, 16)], afterFlag) {
		sc.value(label{kind: kind, start: start}, value)
	}
}

// element handles <name>VALUE</name> and a property list's <key>NAME</key><string>VALUE.
func (sc *scanner) element(start int) {
	s := sc.s
	end := skipMax(s, start+1, dotted, maxName)
	if at(s, end) != '>' || start < sc.valueEnd {
		return
	}
	name, value := s[start+1:end], end+1
	if name == "key" {
		const between = "</key>"
		end = skipMax(s, value, dotted, maxName)
		if next := skipMax(s, end+len(between), space, 64); hasAt(s, end, between) && hasAt(s, next, "<string>") {
			name, value = s[value:end], next+len("<string>")
		}
	}
	if kind := kindOf(name); kind != plainKey {
		if n := strings.IndexAny(s[value:], "<\n"); n >= 0 && hasAt(s, value+n, "</") && kind.hidden(s[value:value+n]) {
			sc.hide(start, value, value+n)
		}
	}
}

// phrase handles the secrets that follow a word and a space.
func (sc *scanner) phrase(w string, start, end int) {
	s := sc.s
	value := skipMax(s, end, blank, 8)
	if hasAt(s, end, "%20") {
		value = end + len("%20")
	}
	first := func() string { return s[value:skipMax(s, value, dotted|b64Sign, 128)] }
	switch w {
	case "Bearer", "bearer", "BEARER":
		sc.apart(label{kind: tokenKey, start: start, scheme: true, mention: true}, end)
		if v := first(); len(v) >= 20 || len(v) >= 6 && random(v) {
			sc.value(label{kind: tokenKey, start: start}, value)
		}
	case "Basic":
		if v := first(); len(v) >= 8 && len(v)%4 == 0 && random(v) && classesOf(v)&(dot|dash) == 0 {
			sc.value(label{kind: tokenKey, start: start}, value)
		}
	case "password", "Password", "token", "Token", "secret", "key":
		if hasAt(s, value, "is ") {
			value += len("is ")
		}
		value += quoteLen(s, value)
		v := first()
		if w[0]|0x20 == 'p' && len(v) >= 6 && random(v) || w != "key" && maybeKey.hidden(v) && !strings.Contains(v, "/") ||
			hasFoldAt(s, start-4, "api key") && maybeKey.hidden(v) {
			sc.value(label{kind: tokenKey, start: start}, value)
		}
	case "set", "setenv", "setx", "ENV":
		if w == "set" && !hasAt(s, start-len("config "), "config ") && !hasAt(s, start-len("configure "), "configure ") {
			return
		}
		nameEnd := value
		for nameEnd-value < 2*maxName && (is(s, nameEnd, dotted|quote) || oneOf(s, nameEnd, `/:@[]\`)) {
			nameEnd++
		}
		if kind := kindOf(s[value:nameEnd]); kind >= tokenKey && at(s, nameEnd) == ' ' && at(s, nameEnd+1) != '-' {
			sc.value(label{kind: kind, start: max(0, start-len("configure "))}, nameEnd+1)
		}
	}
}
