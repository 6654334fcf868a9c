// Package json5 parses JSON5 as https://spec.json5.org defines it. A text that it
// refuses is one that OpenClaw refuses too, so a syntax error proves a config broken.
package json5

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

const (
	maxDepth = 1000
	end      = -1 // in place of a character
)

// ErrEmpty is the fault of a text with nothing but space and comments.
var ErrEmpty = errors.New("it holds no value")

// A SyntaxError says where a text stops being JSON5. It quotes at most one character.
type SyntaxError struct {
	Line, Column int
	Found        rune   // -1 if the text is cut short
	Wanted       string // what could have stood there
}

func (e *SyntaxError) Error() string {
	if e.Found == end {
		return fmt.Sprintf("line %d: it ends too early, where %s should follow", e.Line, e.Wanted)
	}
	return fmt.Sprintf("line %d, column %d: invalid character %q, where %s should be", e.Line, e.Column, e.Found, e.Wanted)
}

// Parse returns the one value in text, in the types that encoding/json gives. A number may be infinite or NaN.
func Parse(text []byte) (any, error) { return (&parser{text: text}).whole() }

func (p *parser) whole() (any, error) {
	if p.skipSpace(); p.peek() == end && p.err == nil {
		return nil, ErrEmpty
	}
	value := p.entry("", p.at, p.at)
	if p.skipSpace(); p.peek() != end {
		p.fail("the end of the text")
	}
	return p.result(value)
}

// ParseFirst returns the value that text begins with, whatever follows it.
func ParseFirst(text []byte) (any, error) {
	p := parser{text: text}
	return p.result(p.value())
}

// A parser keeps its first error, and from then on sees only the end of the text.
type parser struct {
	text      []byte
	at, depth int
	err       error
	node      *Node // whose entries are being read, if their places are wanted
}

func (p *parser) result(value any) (any, error) {
	if p.err != nil {
		return nil, p.err
	}
	return value, nil
}

func (p *parser) fail(wanted string) {
	if p.err != nil {
		return
	}
	before := p.text[:p.at]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	p.err = &SyntaxError{1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(line), p.peek(), wanted}
	p.at = len(p.text)
}

func (p *parser) peek() rune {
	if p.at == len(p.text) {
		return end
	}
	r, _ := utf8.DecodeRune(p.text[p.at:])
	return r
}

func (p *parser) next() rune {
	r := p.peek()
	_, size := utf8.DecodeRune(p.text[p.at:])
	p.at += size
	return r
}

// take steps over word, if that comes next.
func (p *parser) take(word string) bool {
	found := len(p.text)-p.at >= len(word) && string(p.text[p.at:p.at+len(word)]) == word
	if found {
		p.at += len(word)
	}
	return found
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' }

// skipSpace steps over white space and comments.
func (p *parser) skipSpace() {
	for {
		switch r := p.peek(); {
		case isLineBreak(r), r == '\t', r == '\v', r == '\f', r == '\ufeff', unicode.Is(unicode.Zs, r):
			p.next()
		case p.take("//"):
			for p.peek() != end && !isLineBreak(p.peek()) {
				p.next()
			}
		case p.take("/*"):
			for p.err == nil && !p.take("*/") {
				if p.next() == end {
					p.fail("the comment's */")
				}
			}
		case p.take("/"):
			p.fail("a comment's / or *")
		default:
			return
		}
	}
}

func (p *parser) value() any {
	switch p.skipSpace(); {
	case p.take("{"):
		object := map[string]any{}
		p.entries("}", func() {
			start := p.at
			key := p.key()
			keyEnd := p.at
			if p.skipSpace(); !p.take(":") {
				p.fail("a colon")
			}
			object[key] = p.entry(key, start, keyEnd)
		})
		return object
	case p.take("["):
		list := []any{}
		p.entries("]", func() { list = append(list, p.entry(strconv.Itoa(len(list)), p.at, p.at)) })
		return list
	case p.peek() == '"', p.peek() == '\'':
		return p.quoted()
	case p.take("null"):
		return nil
	case p.take("true"):
		return true
	case p.take("false"):
		return false
	}
	return p.number()
}

// entries calls read for each entry of an object or array, up to its closing bracket.
func (p *parser) entries(closing string, read func()) {
	if p.depth++; p.depth > maxDepth {
		p.fail(fmt.Sprintf("a value that nests at most %d deep", maxDepth))
	}
	for p.skipSpace(); p.err == nil && !p.take(closing); p.skipSpace() {
		read()
		switch p.skipSpace(); {
		case p.peek() == rune(closing[0]):
		case !p.take(","):
			p.fail("a comma or " + closing)
		case p.node != nil:
			p.node.Children[len(p.node.Children)-1].Comma = p.at - 1
		}
	}
	p.depth--
}
