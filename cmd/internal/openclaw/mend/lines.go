package mend

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/spelling"
)

// maxPairs is the most changed lines in a row of which every two are tried.
const maxPairs = 40

// A draft is a file line by line, with the lines that go back to how they were.
type draft struct {
	lines    []line
	returned []bool
}

func (d draft) text() []byte {
	var text []byte
	for i := range d.lines {
		text = append(text, d.at(i)...)
	}
	return text
}

func (d draft) at(i int) string {
	if d.returned[i] {
		return d.lines[i].was
	}
	return d.lines[i].now
}

// try returns those lines of a run that are chosen, and reports whether the file then parses.
func (d draft) try(run []int, chosen ...int) bool {
	for _, i := range run {
		d.returned[i] = slices.Contains(chosen, i)
	}
	_, err := json5.Parse(d.text())
	return err == nil
}

// IsCut reports a text that ends too early, or holds nothing.
func IsCut(text []byte) bool {
	_, err := json5.Parse(bytes.TrimRight(text, "\x00"))
	syntax, isSyntax := errors.AsType[*json5.SyntaxError](err)
	return errors.Is(err, json5.ErrEmpty) || (isSyntax && syntax.Found < 0)
}

// addCommas makes a text parse that lacks only commas at the ends of lines. It has no edits for any other.
func addCommas(text []byte) (_ []byte, edits []edit) {
	const most = 20
	lines := bytes.SplitAfter(text, []byte("\n"))
	errorLine := func() int {
		_, err := json5.Parse(bytes.Join(lines, nil))
		if syntax, isSyntax := errors.AsType[*json5.SyntaxError](err); isSyntax && syntax.Found >= 0 {
			return syntax.Line
		} else if err != nil {
			return -1
		}
		return len(lines) + 1
	}
	for at := errorLine(); at > 1 && at <= len(lines) && len(edits) < most; {
		i := at - 2
		for i > 0 && blankOrComment.MatchString(string(lines[i])) {
			i--
		}
		m := valueEnd.FindSubmatch(lines[i])
		if m == nil {
			break
		}
		lines[i] = slices.Concat(m[1], []byte(","), lines[i][len(m[1]):])
		edits = append(edits, edit{line: i + 1, what: "added a comma"})
		before := at
		at = errorLine()
		if at > len(lines) {
			return bytes.Join(lines, nil), edits
		} else if at <= before {
			break
		}
	}
	return nil, nil
}

var (
	// valueEnd finds where a line's last value ends, outside its strings and before any comment.
	valueEnd       = lazyregexp.MustCompile(`^((?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^"'/])*?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w\]}]))\s*(?://.*\s*)?$`)
	blankOrComment = lazyregexp.MustCompile(`^\s*(?://.*\s*)?$`)
)

// returnLines makes a text parse, with the fewest lines of an earlier one that does.
func returnLines(text, earlier []byte, under []string) ([]byte, []edit) {
	text = bytes.TrimRight(text, "\x00") // as a power cut leaves it
	_, err := json5.Parse(text)
	syntax, _ := errors.AsType[*json5.SyntaxError](err)
	d := draft{lines: align(string(text), string(earlier))}
	d.returned = make([]bool, len(d.lines))
	d.adoptLayout()

	// Closing the brackets would be fewer lines, and would lose every setting after the cut.
	var cut []edit
	if end := d.lostEnd(); IsCut(text) && end < len(d.lines) {
		cut = []edit{{line: d.number(end), what: "put back the rest of the file"}}
		for i := end; i < len(d.lines); i++ {
			d.lines[i].now = d.lines[i].was
		}
	}
	if !d.try(nil) {
		d.returnFewest(cmp.Or(syntax, &json5.SyntaxError{}).Line)
	}
	return d.text(), append(d.edits(under), cut...)
}

// adoptLayout lays the earlier lines out as the file is now, unless that changes what they say.
func (d draft) adoptLayout() {
	var before, after []byte
	laidOut := make([]line, len(d.lines))
	for i, l := range d.lines {
		laidOut[i] = l.inPresentLayout()
		before, after = append(before, l.was...), append(after, laidOut[i].was...)
	}
	old, _ := json5.Locate(before) // isSame is false of a text that does not parse
	if now, _ := json5.Locate(after); isSame(old, now) {
		copy(d.lines, laidOut)
	}
}

// lostEnd is the first of the lines that a file which was cut short lacks, in whole or in part.
func (d draft) lostEnd() int {
	end := len(d.lines)
	for end > 0 && d.lines[end-1].now == "" {
		end--
	}
	if end > 0 && d.lines[end-1].isCut() {
		end--
	}
	return end
}

// number is the line's in the file as the user has it.
func (d draft) number(i int) int {
	return 1 + len(slices.DeleteFunc(slices.Clone(d.lines[:i]), func(l line) bool { return l.now == "" }))
}

func (d draft) returnFewest(errorLine int) {
	var changed []int
	var runs [][]int
	rank := map[int]int{}
	for i, l := range d.lines {
		if l.now == l.was {
			continue
		}
		changed = append(changed, i)
		if i == 0 || d.lines[i-1].now == d.lines[i-1].was {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], i)
		// A line whose words are the same loses nothing. Otherwise the fault is at the error, or shortly before it.
		if gap := errorLine - d.number(i); !l.hasSameWords() {
			rank[i] = 1 + max(gap, -2*gap)
		}
	}
	byRank := func(a, b int) int { return rank[a] - rank[b] }
	slices.SortStableFunc(changed, byRank)
	if slices.ContainsFunc(changed, func(i int) bool { return d.try(changed, i) }) {
		return
	}
	// There are several faults. From the earlier text, which parses, each run gets back as much as it can.
	d.try(changed, changed...)
	for _, run := range runs {
		slices.SortStableFunc(run, byRank)
		tryPair := func(i int) bool {
			return slices.ContainsFunc(run, func(j int) bool { return j > i && d.try(run, i, j) })
		}
		switch {
		case d.try(run):
		case slices.ContainsFunc(run, func(i int) bool { return d.try(run, i) }):
		case len(run) <= maxPairs && slices.ContainsFunc(run, tryPair):
		default:
			d.returnRun(run)
		}
	}
}

// returnRun returns a run, but for each edited line that the file parses with.
func (d draft) returnRun(run []int) {
	d.try(run, run...)
	for _, i := range slices.Backward(run) {
		if l := d.lines[i]; l.now != "" && l.was != "" && !d.try([]int{i}) {
			d.returned[i] = true
		}
	}
}

// edits words each line that was returned, and judges it by the keys that it touches in the mended text.
func (d draft) edits(under []string) (edits []edit) {
	top, _ := json5.Locate(d.text()) // it was made to parse
	offset := 0
	for i, l := range d.lines {
		start := offset
		offset += len(d.at(i))
		if !d.returned[i] {
			continue
		}
		e := edit{line: d.number(i), what: "put back its punctuation"}
		if !l.hasSameWords() {
			from, to, dropped := l.changedWords()
			e.what, e.guarded = judgeWords(top, under, start+from, start+to, dropped)
		}
		if opensComment := strings.HasPrefix(strings.TrimSpace(l.now), "/*"); e.guarded == nil && opensComment {
			e.guarded = guardedFrom(top, under, start, top.End)
		} else if e.guarded == nil && l.isSwitchedOff() {
			e.guarded = guardedFrom(top, under, start, offset)
		}
		edits = append(edits, e)
	}
	return edits
}

// guardedFrom returns a safeguard within the keys that begin between two offsets, which the user may have been taking out.
func guardedFrom(top *json5.Node, under []string, from, to int) (guarded []string) {
	walk(top, under, func(path []string, n *json5.Node) {
		if guarded == nil && n != top && from <= n.Start && n.Start < to {
			guarded = guardedKey(path, nil, n)
		}
	})
	return guarded
}

// judgeWords looks at the text between two offsets, which takes the place of the words dropped.
func judgeWords(top *json5.Node, under []string, from, to int, dropped []string) (what string, guarded []string) {
	var names, restored []string
	within := under
	walk(top, under, func(path []string, n *json5.Node) {
		isLeaf := len(n.Children) == 0 && len(path) > 0
		if n.ValueStart < from && to < n.End && !isLeaf {
			within = path
		}
		touchesKey := n.Start < to && from < n.KeyEnd
		if from == to || (!touchesKey && (!isLeaf || n.Start >= to || from >= n.End)) {
			if isLeaf && n.Start < from && from <= n.End && isGuarded(path) && !isStrictest(path, n.Value) {
				guarded = path // words were added to its value
			}
			return
		}
		names, restored = append(names, harmless.Key(path)), append(restored, n.Key)
		if holdsSecret(n) || (isGuarded(path) && !isStrictest(path, n.Value)) {
			guarded = path
		}
	})
	for _, word := range dropped {
		isRestored := slices.ContainsFunc(restored, func(key string) bool { return spelling.IsTypo(word, key) })
		isValue := len(restored) > 0 && len(dropped) == 1
		if guarded == nil && !isRestored && !isValue && isGuarded(with(within, word)) {
			guarded = within
			if !isGuarded(within) {
				guarded = with(within, word)
			}
		}
	}
	if len(names) == 0 {
		return strings.TrimSuffix("took out what was added in "+harmless.Key(within), " in "), guarded
	}
	return "put back " + strings.Join(names[:min(len(names), 5)], ", "), guarded
}
