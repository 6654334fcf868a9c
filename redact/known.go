package redact

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	minSecret = 6  // bytes in the shortest known secret
	pieceLen  = 16 // bytes of a random secret that are recognised on their own
	hashBits  = 18
)

// knownSet finds every spelling of the known secrets in one pass.
type knownSet struct {
	filter  [1 << hashBits / 8]byte // a bit for each key of needles
	needles map[uint32][]needle     // by the hash of their first bytes
}

type needle struct {
	text    string
	encoded bool // in base64, so the characters around it hold bits of it
}

func hashAt(s string, i int) uint32 {
	s = s[i : i+4]
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761 >> (32 - hashBits)
}

func newKnownSet(secrets []string) *knownSet {
	k := &knownSet{needles: map[uint32][]needle{}}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < minSecret || strings.Contains(mark, secret) {
			continue
		}
		for _, text := range spellings(secret) {
			k.add(needle{text: text})
		}
		// Pieces of a URL or a sentence also occur elsewhere; those of a token do not.
		token := skip(secret, 0, dotted|b64Sign) == len(secret) && secret[0] != '/'
		for i := 0; token && i+pieceLen <= len(secret); i++ {
			piece := secret[i : i+pieceLen]
			classes := classesOf(piece)
			alnumWithUpper := classes&^alnum == 0 && classes&upper != 0
			if hasRandomRun(piece) || alnumWithUpper && random(secret) {
				k.add(needle{text: piece})
			}
		}
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if pemData(line) && skip(line, 0, base64Std) == len(line) {
				k.add(needle{text: line})
			}
		}
		for _, text := range base64Forms(secret) {
			k.add(needle{text, true})
			for i := 0; token && i+pieceLen <= len(text); i += 4 { // for wrapped lines
				k.add(needle{text[i : i+pieceLen], true})
			}
		}
	}
	return k
}

func (k *knownSet) add(n needle) {
	h := hashAt(n.text, 0)
	if !slices.Contains(k.needles[h], n) {
		k.filter[h/8] |= 1 << (h % 8)
		k.needles[h] = append(k.needles[h], n)
	}
}

func (k *knownSet) find(sc *scanner) {
	if len(k.needles) == 0 {
		return
	}
	s, runEnd := sc.s, 0
	for i := 0; i+minSecret <= len(s); i++ {
		h := hashAt(s, i)
		if k.filter[h/8]&(1<<(h%8)) == 0 {
			continue
		}
		for _, n := range k.needles[h] {
			switch {
			case !hasAt(s, i, n.text):
			case !n.encoded:
				sc.hide(i, i, i+len(n.text))
			case i >= runEnd:
				start := min(i, runStart(s, i+1, base64Any, i+1))
				runEnd = skip(s, i, base64Any)
				sc.hide(start, start, runEnd)
			}
		}
	}
}

// spellings returns s as it is, and as the common URL and JSON encoders write it.
func spellings(s string) []string {
	query := url.QueryEscape(s)
	strict := strings.ReplaceAll(query, "+", "%20")
	script := strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(strict)
	forms := []string{s}
	for _, form := range []string{query, strict, script, strings.ReplaceAll(strict, "%2F", "/"), url.PathEscape(s), url.User(s).String()} {
		lowered := []byte(form)
		for i := range lowered {
			if at(form, i-1) == '%' || at(form, i-2) == '%' {
				lowered[i] |= 0x20
			}
		}
		forms = append(forms, form, string(lowered), url.QueryEscape(form))
	}
	return append(forms, jsonSpellings(s)...)
}

// jsonSpellings returns s as the common encoders escape it, once and twice.
func jsonSpellings(s string) []string {
	plain := jsonEscape(s)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	html := strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(plain)
	var forms []string
	for _, form := range []string{plain, ascii.String(), html, strings.ReplaceAll(plain, "/", `\/`)} {
		forms = append(forms, form, jsonEscape(form))
	}
	return forms
}

// base64Forms returns the characters that s alone decides, at each of the three
// places it can have in a group of bytes, in both alphabets.
func base64Forms(s string) []string {
	var forms []string
	for _, enc := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			text := enc.EncodeToString(append(make([]byte, shift), s...))
			forms = append(forms, text[(shift*8+5)/6:(shift+len(s))*8/6])
		}
	}
	return forms
}
