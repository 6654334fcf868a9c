package mend

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/spelling"
)

// A difference is a key that was added, removed, renamed or given another value since the earlier copy.
type difference struct {
	file     string
	path     []string
	parent   *json5.Node // in the present text
	now, was *json5.Node // either may be nil
}

func isObject(n *json5.Node) bool {
	_, ok := valueOf(n).(map[string]any)
	return ok
}

func valueOf(n *json5.Node) any {
	if n == nil {
		return nil
	}
	return n.Value
}

// isSame takes NaN for equal to itself.
func isSame(a, b *json5.Node) bool {
	return a != nil && b != nil && fmt.Sprintf("%#v", a.Value) == fmt.Sprintf("%#v", b.Value)
}

func holdsObjects(n *json5.Node) bool {
	return n != nil && !isObject(n) && len(n.Children) > 0 && isObject(n.Children[0])
}

// opens reports two values that can be compared entry by entry: objects, or equally long lists of them.
func opens(now, was *json5.Node) bool {
	return (isObject(now) && isObject(was)) ||
		(holdsObjects(now) && holdsObjects(was) && len(now.Children) == len(was.Children))
}

func (s *search) differences() (all []difference) {
	for _, file := range s.config().ConfigParts() {
		text, _ := s.text(file.Path) // one that is gone has no keys
		all = append(all, compareTexts(file.Path, file.Under, text, s.Earlier(file.Path))...)
	}
	return all
}

func compareTexts(file string, under []string, text, earlier []byte) []difference {
	now, _ := json5.Locate(text)
	was, _ := json5.Locate(earlier)
	if !opens(now, was) {
		return nil
	}
	return compare(file, under, now, was)
}

// compare leaves out OpenClaw's own bookkeeping.
func compare(file string, path []string, now, was *json5.Node) (all []difference) {
	removed := slices.DeleteFunc(slices.Clone(was.Children), func(n *json5.Node) bool { return now.Child(n.Key) != nil })
	for _, n := range now.Children {
		d := difference{file: file, path: with(path, n.Key), parent: now, now: n, was: was.Child(n.Key)}
		switch {
		case n != now.Child(n.Key), isSame(n, d.was):
			continue
		case opens(n, d.was):
			all = append(all, compare(file, d.path, n, d.was)...)
			continue
		case d.was == nil:
			if i := slices.IndexFunc(removed, func(old *json5.Node) bool { return spelling.IsTypo(n.Key, old.Key) }); i >= 0 {
				d.was = removed[i]
				removed = slices.Delete(removed, i, i+1)
			}
		}
		all = append(all, d)
	}
	for _, old := range removed {
		all = append(all, difference{file: file, path: with(path, old.Key), parent: now, was: old})
	}
	return slices.DeleteFunc(all, func(d difference) bool { return d.path[0] == "meta" || d.path[0] == "wizard" })
}

// key is the path, with the earlier name of a key that was renamed.
func (d difference) key() []string {
	if d.was == nil {
		return d.path
	}
	return with(d.path[:len(d.path)-1], d.was.Key)
}

func (s *search) reverse(d difference) {
	text, _ := s.text(d.file) // the difference was found in it
	e := edit{what: "put back " + harmless.Key(d.key()), guarded: guardedKey(d.path, d.now, d.was)}
	e.line = lineAt(text, cmp.Or(d.now, d.parent).Start)
	if d.was == nil {
		e.what = "took out " + harmless.Key(d.path)
	}
	s.change(d.file, d.reversed(text, s.Earlier(d.file)), e)
}

// reversed is text with the key as it was in earlier. All else stays, to the byte.
func (d difference) reversed(text, earlier []byte) []byte {
	splice := func(from, to int, part []byte) []byte { return slices.Concat(text[:from], part, text[to:]) }
	switch now, was := d.now, d.was; {
	case was == nil:
		return d.removed(text)
	case now == nil && len(d.parent.Children) == 0:
		return splice(d.parent.ValueStart+1, d.parent.ValueStart+1, earlier[was.Start:was.End])
	case now == nil:
		first := d.parent.Children[0].Start
		space := text[len(bytes.TrimRight(text[:first], " \t\r\n")):first]
		return splice(first, first, slices.Concat(earlier[was.Start:was.End], []byte(","), space))
	case now.Key == was.Key:
		return splice(now.ValueStart, now.End, earlier[was.ValueStart:was.End])
	case opens(now, was): // the edits within it stay
		return splice(now.Start, now.KeyEnd, earlier[was.Start:was.KeyEnd])
	default:
		return splice(now.Start, now.End, earlier[was.Start:was.End])
	}
}

// removed takes out a key with one comma, so that strict JSON stays strict, and its line if that is left blank.
func (d difference) removed(text []byte) []byte {
	n, siblings := d.now, d.parent.Children
	before, after := slices.Clone(text[:n.Start]), slices.Clone(text[n.End:])
	if n.Comma > 0 {
		after = slices.Delete(after, n.Comma-n.End, n.Comma-n.End+1)
	} else if len(siblings) > 1 {
		comma := siblings[len(siblings)-2].Comma
		before = slices.Delete(before, comma, comma+1)
	}
	indented, rest := bytes.TrimRight(before, " \t"), bytes.TrimLeft(after, " \t\r")
	if bytes.HasSuffix(indented, []byte("\n")) && bytes.HasPrefix(rest, []byte("\n")) {
		return slices.Concat(indented, rest[1:])
	}
	return slices.Concat(before, after)
}
