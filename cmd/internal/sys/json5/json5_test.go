package json5

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

var valid = map[string]string{
	"\ufeff// a\r{a:1,/* b */'b':[2,],}\u2028":     "map[a:1 b:[2]]",
	"{\u00a0a\u2003:\v\f1}":                        "map[a:1]",
	`{имя: 1, \u0061$_9: 2, null: 3, é\u200cx: 4}`: "map[a$_9:2 null:3 é\u200cx:4 имя:1]",
	"{a: 1, a: 2}":                              "map[a:2]",
	`"@bot\.x \' \" \\ \/ \é"`:                  `@bot.x ' " \ / é`,
	"'a\tb\u2028c'":                             "a\tb\u2028c",
	"'a\\\r\nb\\\nc\\\u2029d'":                  "abcd",
	`'\b\f\n\r\t\v\0\x41\u00e9\ud83d\ude00😀'`:   "\b\f\n\r\t\v\x00Aé😀😀",
	"[0, -0.5, +1, .5, 5., 5.e1, 1E-1, -0xC8e]": "[0 -0.5 1 0.5 5 50 0.1 -3214]",
	"[Infinity, -Infinity, +NaN, 1e999]":        "[+Inf -Inf NaN +Inf]",
	"[null, true, false, {}, []]":               "[<nil> true false map[] []]",
}

var invalid = map[string]string{
	"/* nothing */":           "no value",
	"{\n a: 1\n é: 2}":        "line 3, column 2: invalid character 'é', where a comma or }",
	"{a: 'b\n'}":              "line 1, column 7",
	"{a: [1,\n":               "line 2: it ends too early",
	"{} /* open":              "ends too early",
	"{} {}":                   "the end of the text",
	"{a-b: 1}":                "a colon",
	"{1a: 1}":                 "a key",
	`{\u0020: 1}`:             "a key",
	"{,}":                     "a key",
	"[,]":                     "a value",
	"[010]":                   "a comma",
	"[.]":                     "a value",
	"[1e]":                    "a digit",
	"[0x]":                    "a hex digit",
	"[1_0]":                   "a comma",
	"[nul]":                   "a value",
	`'\1'`:                    "an escape",
	`'\01'`:                   "no digit",
	`'\u12g4'`:                "a hex digit",
	"{a:\u200b1}":             "a value",
	strings.Repeat("[", 5000): "nests at most",
}

func TestParse(t *testing.T) {
	for text, want := range valid {
		if got, err := Parse([]byte(text)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %q, %v; want %q", text, fmt.Sprint(got), err, want)
		}
	}
	for text, want := range invalid {
		if got, err := Parse([]byte(text)); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

// JSON is a subset of JSON5, with the same values.
func FuzzParse(f *testing.F) {
	for text := range valid {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"a": [1.5e3, -0, "\ud800\u0041\ud83d\ude00\n", null], "": {}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := Parse(text)
		var want any
		if len(text) < maxDepth && utf8.Valid(text) && json.Unmarshal(text, &want) == nil && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %#v, %v; want %#v", got, err, want)
		}
	})
}
