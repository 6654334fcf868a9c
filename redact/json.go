package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// JSON returns one JSON document redacted: the strings and numbers under a secret
// key, and whatever [Redactor.Text] finds in any other string or key. All else,
// including layout, key order and the spelling of numbers, is kept byte for byte.
// A leading byte order mark is dropped.
func (r *Redactor) JSON(data []byte) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("cannot redact invalid JSON: %w", err)
	}
	w := jsonWalker{r: r, data: data, dec: json.NewDecoder(bytes.NewReader(data)), out: make([]byte, 0, len(data))}
	w.dec.UseNumber()
	if _, err := w.value(plainKey); err != nil {
		return nil, fmt.Errorf("cannot redact JSON: %w", err)
	}
	return append(w.out, data[w.copied:]...), nil
}

// jsonWalker copies a document, replacing some of its tokens.
type jsonWalker struct {
	r      *Redactor
	data   []byte
	dec    *json.Decoder
	out    []byte
	copied int // how much of data is in out
}

// value redacts the next value, which stands under a key of the given kind. If it
// is a string, value returns it as it was.
func (w *jsonWalker) value(kind keyKind) (string, error) {
	before := int(w.dec.InputOffset())
	token, err := w.dec.Token()
	after := int(w.dec.InputOffset())
	switch t := token.(type) {
	case json.Delim:
		if kind < tokenKey {
			kind = plainKey
		}
		if t == '{' {
			return "", w.object(kind)
		}
		return "", w.array(kind)
	case json.Number:
		if kind.hidden(t.String()) {
			w.replace(before, after, mark)
		}
	case string:
		if kind.hidden(t) {
			w.replace(before, after, mark)
		} else if clean := w.r.Text(t); clean != t {
			w.replace(before, after, clean)
		}
		return t, nil
	}
	return "", err
}

func (w *jsonWalker) object(outer keyKind) error {
	named := plainKey // the kind of NAME in {"name": NAME, "value": ...}
	for w.dec.More() {
		key, err := w.value(plainKey)
		if err != nil {
			return err
		}
		kind := kindOf(key)
		if !describes(key) {
			kind = max(kind, outer)
		}
		if key == "value" {
			kind = max(kind, named)
		}
		text, err := w.value(kind)
		if err != nil {
			return err
		}
		if (key == "name" || key == "key") && SecretKey(text) {
			named = kindOf(text)
		}
	}
	_, err := w.dec.Token()
	return err
}

// An item is a string of an array, and the bytes that were read for it.
type item struct {
	text          string
	before, after int
}

func (w *jsonWalker) array(outer keyKind) error {
	var run []item // the strings since the last value of another type
	for w.dec.More() {
		before := int(w.dec.InputOffset())
		if w.data[w.tokenStart(before)] == '"' {
			var text string
			if err := w.dec.Decode(&text); err != nil {
				return err
			}
			run = append(run, item{text, before, int(w.dec.InputOffset())})
			continue
		}
		kind := w.items(run, outer)
		run = run[:0]
		if _, err := w.value(kind); err != nil {
			return err
		}
	}
	w.items(run, outer)
	_, err := w.dec.Token()
	return err
}

// items redacts neighbouring strings together, since they may be the lines of one
// text, the words of a command, or a name and its value. It returns the kind of what follows.
func (w *jsonWalker) items(run []item, outer keyKind) keyKind {
	var spans []span
	if len(run) > 1 {
		var lines strings.Builder
		for _, it := range run {
			lines.WriteString(it.text + "\n")
		}
		spans = w.r.find(lines.String())
	}
	kind, start, previous := outer, 0, ""
	for _, it := range run {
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
		clean := mark
		if !kind.hidden(it.text) && !pair(previous, it.text) {
			clean = w.r.Text(w.r.rewrite(it.text, shared))
		}
		if clean != it.text {
			w.replace(it.before, it.after, clean)
		}
		if kind = outer; hasAt(it.text, 0, "-") && skip(it.text, 0, word) == len(it.text) { // ["--token", VALUE]
			kind = max(outer, kindOf(it.text))
		}
		start, previous = end+1, it.text
	}
	return kind
}

// pair reports whether two items are a secret's name and its value, as in ["x-api-key", VALUE].
func pair(name, value string) bool {
	if len(name) > maxName || skip(name, 0, dotted) < len(name) || !SecretKey(name) {
		return false
	}
	if scheme, rest, ok := strings.Cut(value, " "); ok && listed(scheme, schemes) {
		value = rest
	}
	return label{kind: kindOf(name), mention: true}.owns(value, true)
}

// tokenStart returns where the first token after before begins.
func (w *jsonWalker) tokenStart(before int) int {
	return len(w.data) - len(bytes.TrimLeft(w.data[before:], " \t\r\n,:"))
}

// replace puts a string in place of the token that was read from before to after.
func (w *jsonWalker) replace(before, after int, text string) {
	w.out = fmt.Appendf(w.out, `%s"%s"`, w.data[w.copied:w.tokenStart(before)], jsonEscape(text))
	w.copied = after
}

// jsonEscape returns s as it is written between the quotes of a JSON string.
func jsonEscape(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return b.String()[1 : b.Len()-len("\"\n")]
}
