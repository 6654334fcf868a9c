package redact

import "strings"

// colourCodes finds the codes that set a colour or erase a line's rest, however their ESC is spelled.
func colourCodes(s string) (codes []span) {
	for i := 0; ; i++ {
		n := strings.IndexByte(s[i:], '[')
		if n < 0 {
			return codes
		}
		i += n
		start, end := escStart(s, i), i+1
		for start < i && (is(s, end, digit) || oneOf(s, end, ";:")) {
			end++
		}
		if start == i || !oneOf(s, end, "mK") {
			continue
		}
		if before := escStart(s, start-2); hasAt(s, start-2, "(B") && before < start-2 { // tput's reset
			start = before
		}
		codes = append(codes, span{start: start, end: end + 1})
	}
}

// escStart returns where the ESC that ends at i begins, or i if there is none.
func escStart(s string, i int) int {
	for _, esc := range []string{"\x1b", `\u001b`, `\x1b`, `\033`, `\e`, "^[", "#033"} {
		if start := i - len(esc); at(s, start) == esc[0] && hasFoldAt(s, start, esc) {
			for esc[0] == '\\' && at(s, start-1) == '\\' {
				start--
			}
			return start
		}
	}
	return i
}

// findBehind finds the spans of s as it reads with gap in the place of each code.
func (r *Redactor) findBehind(s string, codes []span, gap string) []span {
	for n := range codes {
		codes[n].with = gap
	}
	spans, written := r.findUncoloured(splice(s, 0, len(s), codes)), unsplice(0, codes)
	for n, sp := range spans {
		end := written(sp.end)
		if gap == "" {
			end = written(sp.end-1) + 1 // a code after the span stays
		}
		spans[n] = span{written(sp.from), written(sp.start), end, sp.with}
	}
	return spans
}
