package redact

import "strings"

// scanner applies the built-in rules to one text. A rule either looks a bounded
// distance, or records how far it got and ignores what starts before that. This
// keeps the time linear.
type scanner struct {
	s       string
	spans   []span
	escapes []span // each with its character

	tokenEnd    int // of the last token
	valueEnd    int // of the last labelled value
	listEnd     int // of the last list or object under a label
	userinfoEnd int // of the last user and password in a URL

	commandEnd [commandCount]int // of the last command of each family
}

// hide records a secret, unless it is empty or already removed.
func (sc *scanner) hide(from, start, end int) {
	if start < end && sc.s[start:end] != mark {
		sc.spans = append(sc.spans, span{from, start, end, mark})
	}
}

// scan walks the text once, and calls each rule where it could apply.
func (sc *scanner) scan() {
	s, shapes := sc.s, shapesByStart()
	for i := 0; i < len(s); {
		if classes[s[i]]&alnum != 0 {
			end := i + 1
			for end < len(s) && classes[s[end]]&alnum != 0 {
				end++
			}
			sc.word(shapes, i, end)
			if n := escapeTail(s, i); n > 0 && i+n < end {
				sc.word(shapes, i+n, end)
			}
			if quoteLen(s, end) > 0 {
				sc.neighbour(end)
			}
			i = end
			continue
		}
		switch s[i] {
		case ':':
			if hasAt(s, i+1, "//") || hasAt(s, i+1, `\/\/`) {
				sc.userinfo(i)
			} else {
				sc.telegramToken(i, i+1)
				sc.labelled(i, i+1)
			}
		case '=':
			sc.labelled(i, i+1)
		case '%':
			sc.percentEncoded(i)
			sc.noteEscape(i)
		case '\\', '&':
			sc.noteEscape(i)
		case '-':
			sc.flag(i)
		case '<':
			sc.element(i)
		case '@':
			sc.email(i, i+1)
		case '+':
			sc.internationalPhone(i, i+1)
		}
		i++
	}
}

// word applies the rules that start at a run of letters and digits.
func (sc *scanner) word(shapes *shapeIndex, start, end int) {
	s := sc.s
	for _, sh := range shapes.at(s, start) {
		sc.token(sh, start)
	}
	sc.command(start, end)
	switch w := s[start:end]; {
	case len(w) >= 20:
		sc.longWord(start, end)
	case len(w) == 3 && is(s, start, digit):
		sc.nationalPhone(start)
	case at(s, end) == ' ' || at(s, end) == '%':
		sc.phrase(w, start, end)
	case w == "Bearer":
		sc.apart(label{kind: tokenKey, start: start, scheme: true, mention: true}, end)
	}
}

func (sc *scanner) percentEncoded(i int) {
	switch s := sc.s; {
	case hasFoldAt(s, i, "%3A"):
		sc.telegramToken(i, i+3)
	case hasFoldAt(s, i, "%3D"):
		sc.labelled(i, i+3)
	case hasAt(s, i, "%40"):
		sc.email(i, i+3)
	case hasFoldAt(s, i, "%2B"):
		sc.internationalPhone(i, i+3)
	}
}

// userinfo hides the password in scheme://user:password@host, or a token that
// stands in the user's place.
func (sc *scanner) userinfo(colon int) {
	s := sc.s
	start := colon + len("://")
	if s[colon+1] == '\\' {
		start += 2
	}
	sep, end := -1, -1
scan:
	for i := start; i < len(s); i++ {
		switch c := s[i]; {
		case c == ':' && sep < 0 && end < 0 && at(s, start) != '[':
			sep = i
		case c == '@':
			end = i
		case c == '/' || c == '?' || c == '#':
			// A password may hold these unescaped, but a port is no password.
			if sep < 0 || end >= 0 || skipMax(s, sep+1, digit, 5) == i || oneOf(s, sep+1, "$<{") || hasAt(s, i-1, "://") {
				break scan
			}
		case c <= ' ' || c == '"' || c == '\\' || c == ',' && end >= 0:
			break scan
		}
	}
	if end < 0 {
		return
	}
	sc.userinfoEnd = end + 1
	if sep < 0 {
		sep = end
	} else if !placeholder(s[sep+1 : end]) {
		sc.hide(colon, sep+1, end)
	}
	if user := s[start:sep]; len(user) >= 16 && random(user) || strings.Contains(user, "%40") {
		sc.hide(colon, start, sep)
	}
}
