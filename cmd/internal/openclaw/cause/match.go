package cause

import (
	"math/bits"
	"slices"
	"strings"
)

// maxGap is how many bytes a * in a phrase may stand for.
const maxGap = 120

// lower folds ASCII only, so that offsets in the result hold for text too.
func lower(text string) []byte {
	b := []byte(text)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return b
}

// find returns where in text the first of the phrases that it holds begins, or -1.
func find(text string, phrases []string) int { return sieve(nil).find(text, phrases) }

// minCut is the least that must be left of a phrase whose start was cut off.
const minCut = 20

// findCut is like find, for a text that begins inside a phrase, as the tail of an output may.
func findCut(text string, phrases []string) int {
	rest := strings.TrimLeft(text, "….")
	if len(rest) == len(text) || len(rest) < minCut {
		return -1
	}
	for _, phrase := range phrases {
		if at := strings.Index(phrase, rest[:minCut]); at >= 0 && strings.HasPrefix(rest, phrase[at:]) {
			return 0
		}
	}
	return -1
}

// A sieve is the set of a text's runs of four bytes, hashed. It rules out most
// of the table's phrases without a search.
type sieve []uint64

// hashes is how many values hash has.
const hashes = 1 << 14

// newSieve makes a sieve in proportion to the text, as a log has thousands of short passages.
func newSieve(text string) sieve {
	s := make(sieve, min(1<<bits.Len(uint(len(text)/8)), hashes/64))
	for i := 0; i+4 <= len(text); i++ {
		h := hash(text[i:])
		s[int(h/64)&(len(s)-1)] |= 1 << (h % 64)
	}
	return s
}

// mayHold reports whether the text may hold the first four bytes of run.
func (s sieve) mayHold(run string) bool {
	h := hash(run)
	return s[int(h/64)&(len(s)-1)]&(1<<(h%64)) != 0
}

func hash(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761 >> 18
}

// find is like the function find, for the text that s was made from. A nil sieve rules out nothing.
func (s sieve) find(text string, phrases []string) int {
	for _, phrase := range phrases {
		head, _, _ := strings.Cut(phrase, "*")
		if s != nil && len(head) >= 4 && (!s.mayHold(head) || !s.mayHold(head[len(head)-4:])) {
			continue
		}
		if at := index(text, phrase); at >= 0 {
			return at
		}
	}
	return -1
}

// index returns where phrase first begins in text, or -1.
func index(text, phrase string) int {
	head, rest, gap := strings.Cut(phrase, "*")
	for from := 0; ; {
		at := indexWord(text, head, from, len(text))
		if at < 0 || !gap || follows(text, rest, at+len(head)) {
			return at
		}
		from = at + 1
	}
}

// follows reports whether each part of phrase comes within a gap of the one
// before, on the same line.
func follows(text, phrase string, from int) bool {
	for part := range strings.SplitSeq(phrase, "*") {
		at := indexWord(text, part, from, min(len(text), from+maxGap+len(part)))
		if at < 0 || strings.Contains(text[from:at], "\n") {
			return false
		}
		from = at + len(part)
	}
	return true
}

// indexWord finds word in text[from:to], but not in the middle of another word.
func indexWord(text, word string, from, to int) int {
	for from < to {
		i := strings.Index(text[from:to], word)
		if i < 0 {
			break
		}
		at := from + i
		// Output that was quoted as JSON has \n for a line break.
		if at == 0 || !isLetter(word[0]) || !isLetter(text[at-1]) || strings.HasSuffix(text[:at], `\n`) {
			return at
		}
		from = at + 1
	}
	return -1
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' }

// hasCode reports whether code is one of codes.
func hasCode(codes []string, code string) bool {
	return slices.ContainsFunc(codes, func(c string) bool {
		prefix, open := strings.CutSuffix(c, "*")
		return c == code || (open && strings.HasPrefix(code, prefix))
	})
}

// A noise is a kind of remark that names no cause, whatever it mentions. It
// runs from one of its starts to the next of its ends, the end of the line, or
// the place where the updater cut the text.
type noise struct{ starts, ends []string }

var noises = []noise{
	{
		starts: []string{"npm warn", "npm notice", "npm info", "gyp info", "gyp warn"},
		ends:   []string{"npm err", "gyp err", "tar_entry_error enospc", "error:", "fatal", "[openclaw]"},
	},
	{
		starts: []string{"warning:", "warn:", "warn ", "[warn", "experimentalwarning", "deprecationwarning", "hint:"},
		ends:   []string{". ", "error", "err_", "err!", "elifecycle", "fatal", "[openclaw]"},
	},
	{
		starts: []string{`"severity":"warning"`, `"severity": "warning"`, `"severity":"info"`, `"severity": "info"`},
		ends:   []string{"}"},
	},
	{
		starts: []string{"run `openclaw", `run "openclaw`, "run 'openclaw", "run openclaw doctor", "try: openclaw"},
		ends:   []string{". ", "error", "[openclaw]", "│", "to migrate"}, // advice that gives its reason names a cause
	},
}

// searchable is text in lower case, with its warnings and advice blanked out.
func searchable(text string) string {
	b := lower(text)
	folded := string(b)
	// A Windows path may well begin with \\?\. Only one in the middle of a path is a fault.
	for i, c := range b {
		if c == '?' {
			if before := strings.TrimRight(folded[:i], `\`); before == "" || strings.ContainsAny(before[len(before)-1:], " \n'\"`(=") {
				b[i] = ' '
			}
		}
	}
	for _, n := range noises {
		for _, start := range n.starts {
			for at := indexWord(folded, start, 0, len(folded)); at >= 0; {
				end := n.end(folded, at+len(start))
				for i := at; i < end; i++ {
					b[i] = ' '
				}
				at = indexWord(folded, start, end, len(folded))
			}
		}
	}
	return string(b)
}

// maxNoise bounds a remark whose end cannot be found.
const maxNoise = 400

func (n noise) end(text string, from int) int {
	rest := text[from:min(len(text), from+maxNoise)]
	rest, _, _ = strings.Cut(rest, "\n")
	rest, _, _ = strings.Cut(rest, "...")
	for _, end := range n.ends {
		if at := index(rest, end); at >= 0 {
			rest = rest[:at]
		}
	}
	return from + len(rest)
}
