package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// JSON returns one JSON document redacted: the strings and numbers under a secret
// key, and whatever [Redactor.Text] finds in any other string or key. All else,
// including layout, key order and the spelling of numbers, is kept byte for byte.
// A leading byte order mark is dropped.
func (r *Redactor) JSON(data []byte) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !json.Valid(data) {
		return nil, fmt.Errorf("cannot redact invalid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	w := jsonWalker{r: r, s: string(data), out: make([]byte, 0, len(data))}
	w.value(plainKey)
	return append(w.out, data[w.copied:]...), nil
}

// jsonWalker copies a valid document, replacing some of its tokens. It reads them
// itself, since [json.Decoder] allocates several times for each.
type jsonWalker struct {
	r      *Redactor
	s      string
	i      int // the next byte to read
	out    []byte
	copied int // how much of s is in out
}

// An item is a string, number or literal, and where it is written.
type item struct {
	text       string
	start, end int
}

// peek moves to the next token, and returns its first byte.
func (w *jsonWalker) peek() byte {
	for is(w.s, w.i, space) || w.s[w.i] == ',' || w.s[w.i] == ':' {
		w.i++
	}
	return w.s[w.i]
}

// more reports whether the array or object goes on, and else reads its end.
func (w *jsonWalker) more() bool {
	if c := w.peek(); c != ']' && c != '}' {
		return true
	}
	w.i++
	return false
}

// item reads the token that peek found.
func (w *jsonWalker) item() item {
	s, start, escaped := w.s, w.i, false
	if s[start] != '"' {
		w.i = skip(s, start, dotted|b64Sign)
		return item{s[start:w.i], start, w.i}
	}
	for w.i++; s[w.i] != '"'; w.i++ {
		if s[w.i] == '\\' {
			w.i, escaped = w.i+1, true
		}
	}
	w.i++
	if !escaped {
		return item{s[start+1 : w.i-1], start, w.i}
	}
	var text string
	_ = json.Unmarshal([]byte(s[start:w.i]), &text) // the document is valid
	return item{text, start, w.i}
}

// value redacts the next value, which stands under a key of the given kind. If it
// is a string, value returns it as it was.
func (w *jsonWalker) value(kind keyKind) string {
	first := w.peek()
	if first == '{' || first == '[' {
		if w.i++; kind < tokenKey {
			kind = plainKey
		}
		if first == '{' {
			w.object(kind)
		} else {
			w.array(kind)
		}
		return ""
	}
	it := w.item()
	if kind.hidden(it.text) {
		w.replace(it, mark)
	} else if first == '"' {
		w.replace(it, w.r.Text(it.text))
	}
	return it.text
}

func (w *jsonWalker) object(outer keyKind) {
	named := plainKey // the kind of NAME in {"name": NAME, "value": ...}
	for w.more() {
		key := w.value(plainKey)
		kind := kindOf(key)
		if !describes(key) {
			kind = max(kind, outer)
		}
		if key == "value" {
			kind = max(kind, named)
		}
		if text := w.value(kind); (key == "name" || key == "key") && SecretKey(text) {
			named = kindOf(text)
		}
	}
}

// array takes a long run of strings a window at a time, each with the strings around it in view.
func (w *jsonWalker) array(outer keyKind) {
	var run []item     // the strings since the last value of another type
	done, size := 0, 0 // how many of them are redacted, and the bytes since the last window
	for w.more() {
		if w.peek() != '"' {
			w.items(run, done, len(run), outer)
			w.value(kindAfter(run, outer))
			run, done, size = run[:0], 0, 0
			continue
		}
		it := w.item()
		if run, size = append(run, it), size+it.end-it.start; size >= windowSize {
			ready := max(done, margin(run))
			w.items(run, done, ready, outer)
			forgotten := margin(run[:ready])
			run, done, size = slices.Delete(run, 0, forgotten), ready-forgotten, 0
		}
	}
	w.items(run, done, len(run), outer)
}

// margin returns where the last items begin that hold enough text to be evidence for a neighbour.
func margin(run []item) int {
	n := len(run)
	for size := 0; n > 0 && size < lookahead; size += len(run[n].text) + 1 {
		n--
	}
	return n
}

// kindAfter returns the kind of the value that follows a run, as in ["--token", VALUE].
func kindAfter(run []item, outer keyKind) keyKind {
	if n := len(run) - 1; n >= 0 && hasAt(run[n].text, 0, "-") && skip(run[n].text, 0, word) == len(run[n].text) {
		return max(outer, kindOf(run[n].text))
	}
	return outer
}

// items redacts run[from:to]. It reads neighbouring strings together, since they may be
// the lines of one text, the words of a command, or a name and its value.
func (w *jsonWalker) items(run []item, from, to int, outer keyKind) {
	var spans []span
	if len(run) > 1 {
		var lines strings.Builder
		lines.Grow(run[len(run)-1].end - run[0].start)
		for _, it := range run {
			lines.WriteString(it.text)
			lines.WriteByte('\n')
		}
		spans = w.r.find(lines.String())
	}
	start := 0
	for n, it := range run[:to] {
		end := start + len(it.text)
		var shared []span // those that the item alone would not show
		for ; len(spans) > 0 && spans[0].start < end; spans = spans[1:] {
			sp := spans[0]
			if sp.with == mark && sp.end > start && (sp.from < start || sp.end > end) {
				shared = append(shared, span{start: max(sp.start, start) - start, end: min(sp.end, end) - start, with: mark})
			}
			if sp.end > end {
				break
			}
		}
		switch start = end + 1; {
		case n < from:
		case kindAfter(run[:n], outer).hidden(it.text), n > 0 && pair(run[n-1].text, it.text, len(run) == 2):
			w.replace(it, mark)
		default:
			w.replace(it, w.r.Text(w.r.rewrite(it.text, shared)))
		}
	}
}

// pair reports whether two items are a secret's name and its value, as in ["x-api-key", VALUE].
func pair(name, value string, twoItems bool) bool {
	if len(name) > maxName || skip(name, 0, dotted) < len(name) || !SecretKey(name) {
		return false
	}
	if scheme, rest, ok := strings.Cut(value, " "); ok && listed(scheme, schemes) {
		value = rest
	}
	l := label{kind: kindOf(name), mention: true, paired: twoItems || header(name)}
	return !listed(value, schemes) && l.owns(value, true)
}

// replace puts a string in the place of an item, unless that is what it says.
func (w *jsonWalker) replace(it item, text string) {
	if text != it.text {
		w.out = append(append(w.out, w.s[w.copied:it.start]...), `"`+jsonEscape(text)+`"`...)
		w.copied = it.end
	}
}

// jsonEscape returns s as it is written between the quotes of a JSON string.
func jsonEscape(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return b.String()[1 : b.Len()-len("\"\n")]
}
