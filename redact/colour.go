package redact

import (
	"sort"
	"strings"
)

// A code is where a terminal's colour code stands in a text.
type code struct{ start, end int }

// colourCodes finds the codes that set a colour or erase a line's rest, however their ESC is spelled.
func colourCodes(s string) (codes []code) {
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
		codes = append(codes, code{start, end + 1})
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
func (r *Redactor) findBehind(s string, codes []code, gap string) []span {
	var b strings.Builder
	b.Grow(len(s))
	ends, copied := make([]int, len(codes)), 0 // of the gaps in b
	for n, c := range codes {
		b.WriteString(s[copied:c.start])
		b.WriteString(gap)
		ends[n], copied = b.Len(), c.end
	}
	b.WriteString(s[copied:])
	written := func(i int) int {
		if n := sort.SearchInts(ends, i+1) - 1; n >= 0 {
			return codes[n].end + i - ends[n]
		}
		return i
	}
	spans := r.findUncoloured(b.String())
	for n, sp := range spans {
		end := written(sp.end)
		if last := sort.SearchInts(ends, sp.end); gap == "" || last == len(ends) || ends[last] != sp.end {
			end = written(sp.end-1) + 1 // a code after the span stays
		}
		spans[n] = span{written(sp.from), written(sp.start), end, sp.with}
	}
	return spans
}
