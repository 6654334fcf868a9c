package mend

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// maxCells bounds the comparison of two texts. Past it, all between their common ends counts as one line.
const maxCells = 16 << 20

// A line is how one is now, and how it was. A line that was added or removed has "" on the other side.
type line struct{ now, was string }

var (
	word    = lazyregexp.MustCompile(`[^\s,:{}\[\]"'“”‘’]+`)
	comment = lazyregexp.MustCompile(`(^|\s)//.*`)

	commentMark = lazyregexp.MustCompile(`^\s*[#/]`)
	// layout parts a whole line into its indentation, code, comment and end. It does not fit one with an unclosed quote.
	layout = lazyregexp.MustCompile(`^([ \t]*)((?:"(?:\\.|[^"\\\r])*"|'(?:\\.|[^'\\\r])*'|[^"'/\r])+?)([ \t]*//[^\r]*)?(\r?\n)$`)
)

func words(text string) []string { return word.FindAllString(comment.ReplaceAllString(text, ""), -1) }

func (l line) hasSameWords() bool { return slices.Equal(words(l.now), words(l.was)) }

// inPresentLayout gives the earlier line the indentation, the line end and any comment that it has now.
func (l line) inPresentLayout() line {
	now, was := layout.FindStringSubmatch(l.now), layout.FindStringSubmatch(l.was)
	if now != nil && was != nil {
		l.was = now[1] + was[2] + cmp.Or(now[3], was[3]) + now[4]
	}
	return l
}

// isSwitchedOff reports a line that was removed, or that begins with what may have been meant as a comment's mark.
func (l line) isSwitchedOff() bool { return l.now == "" || commentMark.MatchString(l.now) }

// isCut reports a last line that is the beginning of what it was.
func (l line) isCut() bool { return len(l.now) < len(l.was) && strings.HasPrefix(l.was, l.now) }

// changedWords returns the offsets in was between which its words differ from now's, and now's words there.
func (l line) changedWords() (from, to int, dropped []string) {
	now, was := words(l.now), words(l.was)
	places := word.FindAllStringIndex(l.was, len(was))
	first, last := commonEnds(now, was)
	if first > 0 {
		from = places[first-1][1]
	}
	to = from
	if first < len(was)-last {
		from, to = places[first][0], places[len(was)-last-1][1]
	}
	return from, to, now[first : len(now)-last]
}

// commonEnds counts the items that two lists share at their start, and then at their end.
func commonEnds(a, b []string) (first, last int) {
	for first < min(len(a), len(b)) && a[first] == b[first] {
		first++
	}
	for first+last < min(len(a), len(b)) && a[len(a)-1-last] == b[len(b)-1-last] {
		last++
	}
	return first, last
}

// align pairs each line with the one that it most likely was. Unlike a diff, it knows an edited line by its key.
func align(text, earlier string) (lines []line) {
	now, was := slices.Collect(strings.Lines(text)), slices.Collect(strings.Lines(earlier))
	first, last := commonEnds(now, was)
	for _, same := range now[:first] {
		lines = append(lines, line{same, same})
	}
	a, b := now[first:len(now)-last], was[first:len(was)-last]
	if len(a)*len(b) > maxCells {
		a, b = []string{strings.Join(a, "")}, []string{strings.Join(b, "")}
	}
	lines = append(lines, pair(a, b)...)
	for _, same := range now[len(now)-last:] {
		lines = append(lines, line{same, same})
	}
	return lines
}

// pair finds the pairing, in order, whose lines are most alike. Of equals it takes the earliest.
func pair(now, was []string) (lines []line) {
	nowWords, wasWords := make([][]string, len(now)), make([][]string, len(was))
	for i := range now {
		nowWords[i] = words(now[i])
	}
	for j := range was {
		wasWords[j] = words(was[j])
	}
	likeness := func(i, j int) int32 {
		switch a, b := nowWords[i], wasWords[j]; {
		case now[i] == was[j], line{now[i], was[j]}.isCut():
			return 8
		case len(a) == 0 || len(b) == 0:
			return int32(1 - min(len(a)+len(b), 2)) // brackets go only with brackets
		case slices.Equal(a, b):
			return 7
		case a[0] == b[0]:
			return 6
		}
		return 1
	}
	best := make([][]int32, len(now)+1)
	for i := len(now); i >= 0; i-- {
		best[i] = make([]int32, len(was)+1)
		for j := len(was) - 1; j >= 0 && i < len(now); j-- {
			best[i][j] = max(best[i+1][j+1]+likeness(i, j), best[i+1][j], best[i][j+1])
		}
	}
	for i, j := 0, 0; i < len(now) || j < len(was); {
		switch {
		case i < len(now) && j < len(was) && likeness(i, j) > 0 && best[i][j] == best[i+1][j+1]+likeness(i, j):
			lines, i, j = append(lines, line{now[i], was[j]}), i+1, j+1
		case i < len(now) && best[i][j] == best[i+1][j]:
			lines, i = append(lines, line{now: now[i]}), i+1
		default:
			lines, j = append(lines, line{was: was[j]}), j+1
		}
	}
	return lines
}
