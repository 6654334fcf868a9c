package redact

import (
	"strconv"
	"strings"
)

// An escape is another spelling of an ASCII character, such as \u003d, \x3d, %3D or &#61;.
// It may be escaped again to any depth.

// noteEscape records the escape that begins at i, if one does.
func (sc *scanner) noteEscape(i int) {
	s := sc.s
	if n := len(sc.escapes); n > 0 && i < sc.escapes[n-1].end {
		return
	}
	note := func(char byte, end int) { sc.escapes = append(sc.escapes, span{i, i, end, string([]byte{char})}) }
	number := func(start, end, base, next int) {
		if end > len(s) || !is(s, start, digit) || !is(s, end-1, alnum) {
			return
		}
		if n, err := strconv.ParseUint(s[start:end], base, 7); err == nil && (n >= ' ' || classes[n]&space != 0) {
			note(byte(n), next)
		}
	}
	switch j := i + 1; s[i] {
	case '\\':
		switch j = skipSlashes(s, i); at(s, j) {
		case 'u':
			number(j+1, j+5, 16, j+5)
		case 'x':
			number(j+1, j+3, 16, j+3)
		case 't':
			note('\t', j+1)
		}
	case '%':
		for hasAt(s, j, "25") && is(s, j+2, digit) {
			j += 2
		}
		number(j, j+2, 16, j+2)
	case '&':
		for hasAt(s, j, "amp;") {
			j += len("amp;")
		}
		switch end := skipMax(s, j+1, alnum, 6); {
		case at(s, end) != ';':
		case hasFoldAt(s, j, "#x"):
			number(j+2, end, 16, end+1)
		case s[j] == '#':
			number(j+1, end, 10, end+1)
		case entities[s[j:end]] != 0:
			note(entities[s[j:end]], end+1)
		}
	}
}

var entities = map[string]byte{"quot": '"', "apos": '\'', "equals": '=', "colon": ':', "lt": '<', "gt": '>', "nbsp": ' '}

// behindEscapes applies the rules once more to the lines around each escape, decoded.
func (sc *scanner) behindEscapes() {
	s, rest := sc.s, sc.escapes
	lineEnd := func(i int) int {
		if n := strings.IndexByte(s[i:], '\n'); n >= 0 {
			return i + n + 1
		}
		return len(s)
	}
	for len(rest) > 0 {
		line := strings.LastIndexByte(s[:rest[0].start], '\n')
		start, end, n := strings.LastIndexByte(s[:max(line, 0)], '\n')+1, 0, 0
		for own := 0; n < len(rest) && (n == 0 || rest[n].start < end); n++ {
			if rest[n].start >= own {
				own = lineEnd(rest[n].start)
				end = lineEnd(own)
			}
		}
		sc.decoded(start, end, rest[:n])
		rest = rest[n:]
	}
}

// decoded scans the text from start to end with its escapes decoded, and hides what it finds where it is written.
func (sc *scanner) decoded(start, end int, escapes []span) {
	inner := scanner{s: splice(sc.s, start, end, escapes)}
	inner.scan()
	if len(inner.spans) == 0 {
		return
	}
	written := unsplice(start, escapes)
	for _, sp := range inner.spans {
		sc.hide(written(sp.from), written(sp.start), written(sp.end))
	}
}
