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
			w.replace(before, mark)
		}
	case string:
		if kind.hidden(t) {
			w.replace(before, mark)
		} else if clean := w.r.Text(t); clean != t {
			w.replace(before, clean)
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

func (w *jsonWalker) array(outer keyKind) error {
	for kind := outer; w.dec.More(); {
		text, err := w.value(kind)
		if err != nil {
			return err
		}
		if kind = outer; hasAt(text, 0, "-") && skip(text, 0, word) == len(text) { // ["--token", VALUE]
			kind = max(outer, kindOf(text))
		}
	}
	_, err := w.dec.Token()
	return err
}

// replace puts a string in place of the token just read, which began after before.
func (w *jsonWalker) replace(before int, text string) {
	start := len(w.data) - len(bytes.TrimLeft(w.data[before:], " \t\r\n,:"))
	w.out = fmt.Appendf(w.out, `%s"%s"`, w.data[w.copied:start], jsonEscape(text))
	w.copied = int(w.dec.InputOffset())
}

// jsonEscape returns s as it is written between the quotes of a JSON string.
func jsonEscape(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return b.String()[1 : b.Len()-len("\"\n")]
}
