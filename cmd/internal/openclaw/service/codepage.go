package service

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// codePageHeader begins a Windows script that holds more than ASCII. It names the OEM code page of the rest.
var codePageHeader = lazyregexp.MustCompile(`\A(?:@chcp \d+ >nul\r?\n)?@rem openclaw-launcher-encoding=(\S+)[ \r]*\n`)

const utf8Header = "@chcp 65001 >nul\r\n@rem openclaw-launcher-encoding=utf-8\r\n"

// A script is the text of a Windows script, and how its file was written.
type script struct {
	text, header string
	page         encoding.Encoding // nil if there is no header, or it names a page that Go lacks
}

func decodeScript(raw string) script {
	m := codePageHeader.FindStringSubmatch(raw)
	if m == nil {
		return script{text: raw}
	}
	s := script{text: raw[len(m[0]):], header: m[0]}
	name := m[1]
	if name == "cp858" {
		name = "cp00858"
	}
	if s.page, _ = ianaindex.IANA.Encoding(name); s.page != nil {
		s.text, _ = s.page.NewDecoder().String(s.text) // a decoder replaces what it cannot read
	}
	return s
}

// encode returns the file with another text: in its own code page if that can hold the text, else in UTF-8.
func (s script) encode(text string) string {
	if s.page != nil {
		if raw, err := s.page.NewEncoder().String(text); err == nil {
			return s.header + raw
		}
	} else if s.header != "" || text == s.text || !nonASCII.MatchString(text) {
		return s.header + text
	}
	return utf8Header + text
}

var nonASCII = lazyregexp.MustCompile(`[^[:ascii:]]`)
