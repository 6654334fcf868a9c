package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// pathForm is one spelling of a folder.
type pathForm struct {
	text, name string
	windows    bool // text is in lower case, and matches any
}

func pathForms(paths []Path) []pathForm {
	var forms []pathForm
	for _, p := range paths {
		dir := strings.TrimRight(p.Dir, `/\`)
		drive := is(dir, 0, letter) && at(dir, 1) == ':'
		if dir == "" || dir == "." || drive && len(dir) == 2 {
			continue
		}
		windows := drive || hasAt(dir, 0, `\\`)
		if windows {
			dir = strings.ReplaceAll(dir, `\`, "/")
		}
		backslashed := strings.ReplaceAll(dir, "/", `\`)
		texts := []string{dir, backslashed, (&url.URL{Path: dir}).EscapedPath(), url.QueryEscape(dir)}
		for _, text := range slices.Concat(texts, jsonSpellings(dir), jsonSpellings(backslashed)) {
			if windows {
				text = asciiLower(text)
			}
			if !slices.ContainsFunc(forms, func(f pathForm) bool { return f.text == text }) {
				forms = append(forms, pathForm{text, p.Name, windows})
			}
		}
	}
	return forms
}

// addPaths adds the folders in s to its secrets. A secret wins over a folder that
// it overlaps, and a longer folder over a shorter one.
func addPaths(s string, secrets []span, forms []pathForm) []span {
	var found []span
	lowered := ""
	for _, f := range forms {
		text := s
		if f.windows {
			if lowered == "" {
				lowered = asciiLower(s)
			}
			text = lowered
		}
		for i := 0; ; i++ {
			n := strings.Index(text[i:], f.text)
			if n < 0 {
				break
			}
			i += n
			if wholePath(s, i, i+len(f.text)) {
				found = append(found, span{i, i, i + len(f.text), f.name})
			}
		}
	}
	if len(found) == 0 {
		return secrets
	}
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	out := make([]span, 0, len(found)+len(secrets))
	for _, p := range found {
		for len(secrets) > 0 && secrets[0].start < p.end {
			out, secrets = append(out, secrets[0]), secrets[1:]
		}
		if len(out) == 0 || out[len(out)-1].end <= p.start {
			out = append(out, p)
		}
	}
	return append(out, secrets...)
}

// wholePath reports whether s[start:end] is neither the tail of a longer path nor
// the start of a longer name.
func wholePath(s string, start, end int) bool {
	option := is(s, start-1, letter) && at(s, start-2) == '-' && !is(s, start-3, word|b64Sign) // -I/home/u
	inside := is(s, start-1, word) || oneOf(s, start-1, "~") || is(s, start-1, dot) && is(s, start-2, alnum)
	if inside && !option && !afterEscape(s, start) {
		return false
	}
	if hasAt(s, start-1, `\`) && !is(s, start, letter) { // within a deeper escape
		return false
	}
	next, _ := utf8.DecodeRuneInString(s[end:])
	return !addressRune(next) && !is(s, end, dash) && (next != '.' || !is(s, end+1, alnum))
}
